package addon_test

import (
	"context"
	"fmt"
	"log"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/addon"
	"github.com/trellis-kit/trellis/pkg/toolkit/managedresource"
)

func ExampleAddon() {
	type extension = *extensionsv1alpha1.Extension
	fill := func(_ context.Context, _ addon.Request[extension], r *managedresource.Resource) error {
		r.Objects = []client.Object{&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "agent"}}}
		return nil
	}
	act, err := addon.Addon[extension]{
		Name: "agent", Resources: []addon.Resource[extension]{{Name: "extension-agent-shoot", Fill: fill}},
		Wait: addon.NoWait, // No resource manager runs here.
	}.Actuator()
	if err != nil {
		log.Fatal(err)
	}

	// The controller makes this call for each Extension.
	ctx := actuator.WithScope(context.Background(), actuator.Scope{Client: fake.NewClientBuilder().Build()})
	obj := &extensionsv1alpha1.Extension{ObjectMeta: metav1.ObjectMeta{Namespace: "shoot--dev--a"}}
	if err := act.Reconcile(ctx, logr.Discard(), obj, nil); err != nil {
		log.Fatal(err)
	}
	held, err := managedresource.Objects(ctx, obj.Namespace, "extension-agent-shoot")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%T %s\n", held[0], client.ObjectKeyFromObject(held[0]))
	// Output: *v1.ServiceAccount kube-system/agent
}
