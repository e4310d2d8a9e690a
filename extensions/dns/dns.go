// Package dns is the extension for DNSRecords. It serves the providers that it is given, so a binary
// links only the SDKs that it needs: see the packages rfc2136, route53, cloudflare and libdnsadapter.
//
// It changes no record that is not its own. Beside each record it keeps a TXT marker that names the holder,
// and changes both together, by compare-and-swap where the service can.
package dns

import (
	"context"
	"errors"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/updater"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/controller"
)

const (
	// defaultWorkers is high because a worker that waits for its batch costs next to nothing.
	defaultWorkers = 256
	// defaultResync lets a few thousand records be read back with a small part of a cloud account's request rate.
	defaultResync = 30 * time.Minute

	flagAdoptUnmarked = "adopt-unmarked"
)

// defaultRegistry has settings that external-dns documents, and common wildcards. It is short, because on Cloudflare
// each name to look up is a request.
var defaultRegistry = updater.Registry{
	Prefixes:  []string{"external-dns-", "external-dns.", "%{record_type}-."},
	Wildcards: []string{"wildcard", "any"},
}

// Provider serves the DNSRecords of one spec.type. Get one from a subpackage.
type Provider = backend.Provider

// Register adds to an App the controller for the providers' DNSRecords, and its flags.
func Register(a *app.App, providers ...Provider) {
	var p policy
	flags := a.Flags()
	flags.BoolVar(&p.markers, "ownership-markers", true,
		"keep a TXT marker beside each record, and change only records that are ours; false overwrites and deletes whatever is there")
	flags.BoolVar(&p.adoptUnmarked, flagAdoptUnmarked, false, "take over existing records that have no marker (default true under Gardener)")
	flags.StringSliceVar(&p.registry.Prefixes, "external-dns-txt-prefixes", defaultRegistry.Prefixes,
		"the values of external-dns's --txt-prefix under which to look for its claims")
	flags.StringSliceVar(&p.registry.Suffixes, "external-dns-txt-suffixes", defaultRegistry.Suffixes, "the same for its --txt-suffix")
	flags.StringSliceVar(&p.registry.Wildcards, "external-dns-txt-wildcards", defaultRegistry.Wildcards, "the same for its --txt-wildcard-replacement")
	checkPeriod := flags.Duration("backend-check-period", 10*time.Second, "how often each DNS service in use is asked whether it answers; 0 means never")
	a.CheckFlags(func() error {
		if *checkPeriod < 0 || *checkPeriod > time.Minute {
			return errors.New("--backend-check-period must be from 0, for never, to 1m")
		}
		return nil
	})

	opts := controller.Options{Workers: defaultWorkers, ResyncPeriod: defaultResync}
	for _, provider := range providers {
		opts.Types = append(opts.Types, provider.Type())
		if addFlags := backend.SpecOf(provider).AddFlags; addFlags != nil {
			addFlags(flags)
		}
	}
	app.ServeFunc(a, opts, func(_ context.Context, mgr manager.Manager, opts *controller.Options) (actuator.Actuator[*extensionsv1alpha1.DNSRecord], error) {
		if !flags.Changed(flagAdoptUnmarked) {
			p.adoptUnmarked = opts.UnderGardener
		}
		act := newActuator(p, providers)
		if *checkPeriod == 0 {
			return act, nil
		}
		return act, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			act.watchlist.run(ctx, *checkPeriod)
			return nil
		}))
	})
}
