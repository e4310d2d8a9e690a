package app

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// served is one controller of the App.
type served struct {
	sample client.Object
	opts   controller.Options
	// running are the options that the controller was added with.
	running controller.Options
	add     func(context.Context, manager.Manager, controller.Options) error
	plan    func(context.Context, *planning, controller.Options) error
}

// Serve adds a controller for an actuator. Flags that are given override the options.
func Serve[T actuator.Object](a *App, act actuator.Actuator[T], opts controller.Options) {
	ServeFunc(a, opts, func(context.Context, manager.Manager, *controller.Options) (actuator.Actuator[T], error) {
		return act, nil
	})
}

// ServeFunc is [Serve] for an actuator that needs the manager or flags of its own. build runs before the manager
// starts. It gets the options with the flags applied, and may change them further. It runs for a plan too, whose
// manager never starts.
func ServeFunc[T actuator.Object](a *App, opts controller.Options,
	build func(context.Context, manager.Manager, *controller.Options) (actuator.Actuator[T], error),
) {
	sample := objects.New[T]()
	opts.Name = cmp.Or(opts.Name, strings.ToLower(reflect.TypeFor[T]().Elem().Name()))
	if traits := contract.TraitsOf(sample); traits.Gardener && len(opts.Types) > 0 {
		// Settled before --types narrows the types, on which it can depend.
		opts.Finalizer = cmp.Or(opts.Finalizer, contract.Finalizer(schema.GroupVersionKind{}, traits, opts.Types))
	}
	s := &served{sample: sample, opts: opts}
	s.add = func(ctx context.Context, mgr manager.Manager, opts controller.Options) error {
		act, err := build(ctx, mgr, &opts)
		if err != nil {
			return err
		}
		s.running = opts
		return controller.Add(mgr, act, opts)
	}
	s.plan = func(ctx context.Context, p *planning, opts controller.Options) error {
		act, err := build(ctx, p.mgr, &opts)
		if err != nil {
			return err
		}
		return planKind(ctx, p, act, opts)
	}
	for _, name := range s.names() {
		if flag := name + "-" + flagWorkers; a.flags.Lookup(flag) == nil {
			a.settings.workersOf[name] = a.flags.Int(flag, 0, "overrides --"+flagWorkers+" for the controller "+name)
		}
	}
	a.served = append(a.served, s)
}

func (s *served) names() []string { return append([]string{s.opts.Name}, s.opts.Aliases...) }

// Options returns the given options with the flags applied, except --types and --controllers. It is for a
// controller of your own that should honour the same flags; call it from [App.Setup].
func (a *App) Options(opts controller.Options) controller.Options {
	s := &a.settings
	if a.flags.Changed(flagResync) {
		opts.ResyncPeriod = s.resyncPeriod
	}
	if len(s.classes) > 0 {
		opts.Classes = nil
		for _, class := range s.classes {
			opts.Classes = append(opts.Classes, extensionsv1alpha1.ExtensionClass(class))
		}
	}
	opts.FollowSpec = opts.FollowSpec || s.followSpec
	opts.DeletionPolicy = cmp.Or(operation.DeletionPolicy(s.deletionPolicy), opts.DeletionPolicy)
	opts.Workers = cmp.Or(s.workers, opts.Workers)
	opts.HealthWorkers = cmp.Or(s.healthWorkers, opts.HealthWorkers)
	opts.OperationDeadline = cmp.Or(s.deadline, opts.OperationDeadline)
	opts.Timeout = cmp.Or(s.timeout, opts.Timeout)
	opts.HealthPeriod = cmp.Or(s.healthPeriod, opts.HealthPeriod)
	opts.WorkerName = cmp.Or(s.workerName, opts.WorkerName)
	opts.SeedName = cmp.Or(s.seedName, opts.SeedName)
	opts.Owner = cmp.Or(opts.Owner, a.owner)
	if opts.Leading == nil {
		opts.Leading = a.leadership.check
	}
	opts.UnderGardener = opts.UnderGardener || s.gardenerVersion != "" || s.selfHostedShoot
	opts.AllowCrossNamespaceSecrets = opts.AllowCrossNamespaceSecrets || s.crossNamespaceSecrets
	return opts
}

func (a *App) optionsFor(s *served) controller.Options {
	opts := a.Options(s.opts)
	for _, name := range slices.Backward(s.names()) {
		opts.Workers = cmp.Or(ptr.Deref(a.settings.workersOf[name], 0), opts.Workers)
	}
	return opts
}

// showDefaults makes --help tell the defaults of an App that has a single controller.
func (a *App) showDefaults() {
	if len(a.served) != 1 {
		return
	}
	opts := a.served[0].opts
	a.flags.Lookup(flagWorkers).DefValue = strconv.Itoa(cmp.Or(opts.Workers, 5))
	a.flags.Lookup(flagResync).DefValue = opts.ResyncPeriod.String()
	a.flags.Lookup("types").DefValue = "[" + strings.Join(opts.Types, ",") + "]"
}
