package shoot_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/shoot"
)

// connect lets a pod in the seed work on the shoot.
func connect(ctx context.Context, namespace string, c *cluster.Cluster, pod *corev1.PodTemplateSpec) error {
	access := shoot.Access{Name: "addon"}
	if err := access.Apply(ctx, namespace); err != nil {
		return err
	}
	pod.Labels[shoot.NetworkPolicyLabel("kube-apiserver", 443)] = "allowed"
	pod.Spec.Containers[0].Args = []string{"--kubeconfig=" + shoot.KubeconfigPath}
	return access.Mount(&pod.Spec, c)
}

type counter struct{ clients shoot.Clients }

func (a *counter) namespaces(ctx context.Context, obj client.Object) (int, error) {
	c, err := a.clients.For(ctx, obj)
	if err != nil {
		return 0, err
	}
	list := &corev1.NamespaceList{}
	err = c.List(ctx, list)
	return len(list.Items), err
}

func ExampleAccess_Mount() {
	pod := &corev1.PodSpec{Containers: []corev1.Container{{Name: "controller"}}}
	if err := (shoot.Access{Name: "addon"}).Mount(pod, nil); err != nil { // An actuator passes its Cluster.
		log.Fatal(err)
	}
	fmt.Println(pod.Containers[0].VolumeMounts[0].MountPath)
	for _, source := range pod.Volumes[0].Projected.Sources {
		fmt.Println(source.Secret.Items[0].Path, "from", source.Secret.Name)
	}
	// Output:
	// /var/run/secrets/gardener.cloud/shoot/generic-kubeconfig
	// kubeconfig from generic-token-kubeconfig
	// token from shoot-access-addon
}
