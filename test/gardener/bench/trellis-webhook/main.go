// Command trellis-webhook is the benchmark's control-plane hook on Trellis.
package main

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/controlplane"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
	"github.com/trellis-kit/trellis/test/gardener/bench/profile"
)

func main() {
	a := app.New("bench")
	defer profile.AddFlag(a.Flags())()
	webhook.Serve(a, webhook.ForControlPlane("bench", controlplane.Hooks{APIServer: addRegion}.Handlers()...))
	a.Main()
}

func addRegion(ctx context.Context, req webhook.Request[*appsv1.Deployment]) error {
	cluster, err := req.Cluster(ctx)
	if err != nil {
		return err
	}
	shoot, err := cluster.Shoot()
	if err == nil {
		edit.Set(&edit.Find(req.New.Spec.Template.Spec.Containers, "kube-apiserver").Args, "--region="+shoot.Spec.Region)
	}
	return err
}
