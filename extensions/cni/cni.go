// Package cni is the extension for Networks of the types cilium, calico and flannel. It runs the CNI's own Helm
// chart in the cluster that the Network stands for, repairs its objects, and reports their health.
package cni

import (
	"context"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/controller"
)

const enforcePeriod = 5 * time.Minute

type network = extensionsv1alpha1.Network

// Register adds to an App the controller for Networks, and its flags.
func Register(a *app.App) {
	flags := newOptions(a.Flags())
	opts := controller.Options{ResyncPeriod: enforcePeriod, Switches: []string{annotationAllowUnsafe}}
	for _, p := range plugin.All() {
		opts.Types = append(opts.Types, p.Type)
	}
	app.ServeFunc(a, opts, func(_ context.Context, mgr manager.Manager, _ *controller.Options) (actuator.Actuator[*network], error) {
		act, err := newActuator(flags)
		if err != nil {
			return nil, err
		}
		return act, mgr.Add(act.remotes)
	})
}
