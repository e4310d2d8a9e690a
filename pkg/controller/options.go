package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller/internal/inputs"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

// Options configures one controller. Only Types is required, and only for Gardener's kinds.
type Options struct {
	// Name names the controller in logs, events, metrics and flags. Default: the kind in lower case.
	Name string
	// Aliases are further names for it in the flags of package app: --controllers, --disable-controllers and
	// --NAME-max-concurrent-reconciles. Several controllers may share one.
	Aliases []string
	// Types are the values of spec.type to serve. For a kind of your own, empty means all.
	Types []string
	// Classes are the values of spec.class to serve; an object without one is of class shoot. Default: shoot.
	Classes []extensionsv1alpha1.ExtensionClass
	// WorkerName must equal the object's label trellis.dev/worker-name; an absent label is empty.
	WorkerName string
	// Namespace, if set, is the only one whose objects are served and whose inputs are watched.
	Namespace string
	// Filter, if set, leaves alone every object for which it returns false. It must not change the object.
	Filter func(actuator.Object) bool
	// Finalizer defaults to Gardener's for the kind. For the kind Extension that is
	// extensions.gardener.cloud/<first type>, and for a kind of your own <group>/<kind in lower case>.
	Finalizer string

	// FollowSpec lets a changed spec start an operation without a request (--ignore-operation-annotation).
	FollowSpec bool
	// DeletionPolicy is that of objects without the annotation trellis.dev/deletion-policy. Default: delete.
	DeletionPolicy operation.DeletionPolicy
	// ResyncPeriod is how often finished work is reconciled again. Default: never.
	ResyncPeriod time.Duration
	// HealthPeriod is how often CheckHealth is called, and its deadline. Default: 30 seconds.
	HealthPeriod time.Duration
	// Timeout is the deadline of one call. Default: 20 minutes for Infrastructure, Worker, Bastion and
	// SelfHostedShootExposure, else 3.
	Timeout time.Duration
	// OperationDeadline is how long a whole operation may report progress before that shows as a failure. Its polls go on,
	// so it can still succeed. Default: none.
	OperationDeadline time.Duration
	// MinBackoff is the delay after a first failure. It doubles with each further one. Default: 250 milliseconds.
	MinBackoff time.Duration
	// MaxBackoff caps that delay. Default: 5 minutes.
	MaxBackoff time.Duration
	// Workers is how many objects are worked on at once. Default: 5.
	Workers int
	// HealthWorkers is how many health checks run at once, besides those. Default: Workers.
	HealthWorkers int

	// Interceptors stand around every call of the actuator, the first outermost.
	Interceptors []actuator.Interceptor
	// Switches are the actuator's own annotations for operation.Switch. A value that cannot be read gets an event.
	Switches []string

	// SeedName is what actuator.SeedName returns.
	SeedName string
	// Owner, if set, allows calls only in namespaces that this seed owns (--owner-check).
	Owner *ownership.Watchdog
	// Leading, if set, returns an error once this process may no longer be the leader. It is asked before each call
	// and each write, and twice a second while a call runs. Package app sets it.
	Leading func() error
	// UnderGardener says that Gardener runs the extension, and looks after the life of referenced Secrets.
	UnderGardener bool
	// AllowCrossNamespaceSecrets lets an object refer to a Secret outside its own namespace.
	AllowCrossNamespaceSecrets bool
}

func (o Options) withDefaults(kind schema.GroupVersionKind, traits contract.Traits) Options {
	o.Name = cmp.Or(o.Name, strings.ToLower(kind.Kind))
	o.Finalizer = cmp.Or(o.Finalizer, contract.Finalizer(kind, traits, o.Types))
	o.HealthPeriod = cmp.Or(o.HealthPeriod, 30*time.Second)
	o.Timeout = cmp.Or(o.Timeout, traits.Timeout())
	o.MinBackoff = cmp.Or(o.MinBackoff, 250*time.Millisecond)
	o.MaxBackoff = cmp.Or(o.MaxBackoff, max(o.MinBackoff, 5*time.Minute))
	o.Workers = cmp.Or(o.Workers, 5)
	o.HealthWorkers = cmp.Or(o.HealthWorkers, o.Workers)
	if o.Leading == nil {
		o.Leading = func() error { return nil }
	}
	if len(o.Classes) == 0 {
		o.Classes = []extensionsv1alpha1.ExtensionClass{extensionsv1alpha1.ExtensionClassShoot}
	}
	return o
}

func (o Options) validate(traits contract.Traits) error {
	switch {
	case traits.Gardener && len(o.Types) == 0, slices.Contains(o.Types, ""):
		return errors.New("Options.Types must name the values of spec.type to serve")
	case !slices.Contains([]operation.DeletionPolicy{"", operation.PolicyDelete, operation.PolicyOrphan}, o.DeletionPolicy):
		return fmt.Errorf("Options.DeletionPolicy is %q; use operation.PolicyDelete or operation.PolicyOrphan", o.DeletionPolicy)
	case min(o.ResyncPeriod, o.HealthPeriod, o.Timeout, o.OperationDeadline, o.MinBackoff, o.MaxBackoff) < 0, min(o.Workers, o.HealthWorkers) < 0:
		return errors.New("no duration or count in Options may be negative; leave it zero for the default")
	}
	if findings := validation.IsQualifiedName(o.Finalizer); len(findings) > 0 {
		return fmt.Errorf("%q is not a valid finalizer (%s); set Options.Finalizer", o.Finalizer, findings[0])
	}
	return nil
}

// losesMethod reports whether an actuator is a value that lacks an extra which a pointer to it has.
func losesMethod[Extra any, T actuator.Object](act actuator.Actuator[T]) bool {
	extra := reflect.TypeFor[Extra]()
	return act != nil && !reflect.TypeOf(act).Implements(extra) && reflect.PointerTo(reflect.TypeOf(act)).Implements(extra)
}

func validateActuator[T actuator.Object](act actuator.Actuator[T], funcs actuator.Funcs[T]) error {
	switch {
	case losesMethod[actuator.HealthChecker[T]](act), losesMethod[actuator.Validator[T]](act), losesMethod[actuator.InputWatcher[T]](act),
		losesMethod[actuator.ForceDeleter[T]](act), losesMethod[actuator.Annotator[T]](act),
		losesMethod[actuator.Orphaner[T]](act), losesMethod[actuator.Planner[T]](act), losesMethod[actuator.DryRunner](act):
		return fmt.Errorf("%T has an optional method with a pointer receiver, which would never be called; pass a pointer to it", act)
	case funcs.ReconcileFunc == nil || funcs.DeleteFunc == nil:
		return errors.New("an actuator with Reconcile and Delete is required")
	case (funcs.CheckHealthFunc == nil) != (len(funcs.HealthTypes) == 0):
		return errors.New("a health check needs both CheckHealth and the types of the conditions that it reports; " +
			"define CheckHealth and HealthConditions, or in a Funcs set CheckHealthFunc and HealthTypes")
	case slices.Contains(funcs.HealthTypes, contract.ConditionReady), slices.Contains(funcs.HealthTypes, contract.ConditionResyncing),
		slices.Contains(funcs.HealthTypes, contract.ConditionRetrying):
		return errors.New("the conditions Retrying, Ready and Resyncing belong to the framework; give the health check another type")
	}
	return nil
}

// Environment is all that a [Reconciler] touches. [Add] fills it from a manager; test harnesses fill it themselves.
type Environment struct {
	// Client makes the framework's writes, and is what actuator.Client returns. It is required.
	Client client.Client
	// Cache reads extension objects, Namespaces and Clusters, and may lag. Default: Client.
	Cache client.Reader
	// Inputs reads the metadata of the actuator's inputs, and may lag. Default: Client.
	Inputs client.Reader
	// Live reads from the API server. Default: Client.
	Live client.Reader
	// Kinds names the kinds in which to look for what an orphan owns. Default: none.
	Kinds interface {
		Kinds() ([]schema.GroupVersionKind, error)
	}
	// Events defaults to dropping them.
	Events events.EventRecorder
	// Clock times retries, resyncs and status. Deadlines of calls run on real time. Default: real time.
	Clock clock.PassiveClock

	// clusters is shared by the controllers of a manager.
	clusters *inputs.Clusters
}

func (e Environment) withDefaults() (Environment, error) {
	if e.Client == nil {
		return e, errors.New("Environment.Client is required")
	}
	for _, reader := range []*client.Reader{&e.Cache, &e.Inputs, &e.Live} {
		if *reader == nil {
			*reader = e.Client
		}
	}
	if e.Events == nil {
		e.Events = &events.FakeRecorder{}
	}
	if e.Clock == nil {
		e.Clock = clock.RealClock{}
	}
	e.clusters = cmp.Or(e.clusters, &inputs.Clusters{})
	return e, nil
}

// liveClient is a client whose reads bypass the cache.
type liveClient struct {
	client.Client
	live client.Reader
}

func (c liveClient) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.live.Get(ctx, key, obj, opts...)
}

func (c liveClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return c.live.List(ctx, list, opts...)
}
