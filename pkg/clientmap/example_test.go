package clientmap_test

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/clientmap"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

func ExampleMap_For() {
	clients := clientmap.New(clientmap.Options{})
	defer clients.Close()

	_ = actuator.Funcs[*extensionsv1alpha1.Extension]{
		ReconcileFunc: func(ctx context.Context, _ logr.Logger, obj *extensionsv1alpha1.Extension, _ *cluster.Cluster) error {
			remote, err := clients.For(ctx, obj, corev1.SecretReference{Name: "shoot-access"})
			if err != nil {
				return err
			}
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "monitoring"}}
			return client.IgnoreAlreadyExists(remote.Client().Create(ctx, namespace))
		},
	}
}

func ExampleMap_Get() {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "edge"}, Data: map[string][]byte{
		clientmap.SecretKey: []byte(`users: [{name: me, user: {tokenFile: token.txt}}]`),
	}}
	_, err := clientmap.New(clientmap.Options{}).Get(client.ObjectKey{Name: "example"}, secret)
	fmt.Println(err)
	// Output: the kubeconfig in Secret edge cannot be used: users[me].tokenFile would read a file of the extension; put the token itself in token
}
