package main

import (
	"errors"

	"github.com/gardener/gardener/extensions/pkg/controller/dnsrecord"
	"github.com/gardener/gardener/extensions/pkg/controller/extension"
	"github.com/gardener/gardener/extensions/pkg/controller/network"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/trellis-kit/trellis/test/gardener/internal/upstream"
)

// runOnGardener serves DNSRecord, Network and Extension.
func runOnGardener(specType, url string) error {
	mgr, err := upstream.NewManager()
	if err != nil {
		return err
	}
	ctx, options := signals.SetupSignalHandler(), controller.Options{MaxConcurrentReconciles: workers}
	err = errors.Join(
		dnsrecord.Add(mgr, dnsrecord.AddArgs{
			Type: specType, ControllerOptions: options, Predicates: dnsrecord.DefaultPredicates(ctx, mgr, false),
			Actuator: cloudActuator[*extensionsv1alpha1.DNSRecord]{mgr.GetClient(), url},
		}),
		network.Add(mgr, network.AddArgs{
			Type: specType, ControllerOptions: options, Predicates: network.DefaultPredicates(ctx, mgr, false),
			Actuator: cloudActuator[*extensionsv1alpha1.Network]{mgr.GetClient(), url},
		}),
		extension.Add(mgr, extension.AddArgs{
			Type: specType, ControllerOptions: options, Predicates: extension.DefaultPredicates(ctx, mgr, false),
			Actuator: extensionActuator{cloudActuator[*extensionsv1alpha1.Extension]{mgr.GetClient(), url}},
			Name:     "extension", FinalizerSuffix: specType,
		}),
	)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}
