package clientmap_test

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

func ExampleMap_For() {
	clients := clientmap.New(clientmap.Options{})
	defer clients.Close()

	reconcile := func(ctx context.Context, obj *extensionsv1alpha1.Extension) error {
		remote, err := clients.For(ctx, obj, corev1.SecretReference{Name: "access"})
		if err != nil {
			return err
		}
		// Nothing has been sent so far. remote.Client() reads and writes the objects of that cluster.
		fmt.Println("the cluster is at", remote.Config().Host)
		return nil
	}

	// In an extension, the controller gives each call such a context.
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "access"}, Data: map[string][]byte{
		clientmap.SecretKey: []byte(`
contexts: [{name: edge, context: {cluster: edge}}]
clusters: [{name: edge, cluster: {server: "https://edge.example.test"}}]`),
	}}
	ctx := actuator.WithScope(context.Background(), actuator.Scope{Client: fake.NewFakeClient(secret), Namespace: "team"})
	if err := reconcile(ctx, &extensionsv1alpha1.Extension{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "monitoring"}}); err != nil {
		fmt.Println(err)
	}
	// Output: the cluster is at https://edge.example.test
}

func ExampleMap_Get() {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "edge"}, Data: map[string][]byte{
		clientmap.SecretKey: []byte(`users: [{name: me, user: {tokenFile: token.txt}}]`),
	}}
	_, err := clientmap.New(clientmap.Options{}).Get(client.ObjectKey{Name: "example"}, secret)
	fmt.Println(err)
	// Output: the kubeconfig in Secret edge cannot be used: users[me].tokenFile would read a file of the extension; put the token itself in token
}
