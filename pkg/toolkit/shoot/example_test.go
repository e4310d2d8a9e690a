package shoot_test

import (
	"context"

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
