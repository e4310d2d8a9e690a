package controller

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/ownership"
)

// Options configures one controller. Only Types is required, and only for Gardener's kinds.
type Options struct {
	// Name names the controller in logs, events, metrics and flags. Default: the kind in lower case.
	Name string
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
	// ResyncPeriod is how often finished work is reconciled again. Default: never.
	ResyncPeriod time.Duration
	// HealthPeriod is how often CheckHealth is called, and its deadline. Default: 30 seconds.
	HealthPeriod time.Duration
	// Timeout is the deadline of one call. Default: 20 minutes for Infrastructure, Worker, Bastion and
	// SelfHostedShootExposure, else 3.
	Timeout time.Duration
	// MinBackoff is the delay after a first failure. It doubles with each further one. Default: 250 milliseconds.
	MinBackoff time.Duration
	// MaxBackoff caps that delay. Default: 5 minutes.
	MaxBackoff time.Duration
	// Workers is how many objects are worked on at once. Default: 5.
	Workers int

	// SeedName is what actuator.SeedName returns.
	SeedName string
	// Owner, if set, allows calls only in namespaces that this seed owns (--owner-check).
	Owner *ownership.Watchdog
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
	if len(o.Classes) == 0 {
		o.Classes = []extensionsv1alpha1.ExtensionClass{extensionsv1alpha1.ExtensionClassShoot}
	}
	return o
}

func (o Options) validate(traits contract.Traits) error {
	switch {
	case traits.Gardener && len(o.Types) == 0, slices.Contains(o.Types, ""):
		return errors.New("Options.Types must name the values of spec.type to serve")
	case min(o.ResyncPeriod, o.HealthPeriod, o.Timeout, o.MinBackoff, o.MaxBackoff) < 0, o.Workers < 0:
		return errors.New("no duration or count in Options may be negative; leave it zero for the default")
	}
	if findings := validation.IsQualifiedName(o.Finalizer); len(findings) > 0 {
		return fmt.Errorf("%q is not a valid finalizer (%s); set Options.Finalizer", o.Finalizer, findings[0])
	}
	return nil
}

func validateActuator[T actuator.Object](funcs actuator.Funcs[T]) error {
	switch {
	case funcs.ReconcileFunc == nil || funcs.DeleteFunc == nil:
		return errors.New("an actuator with Reconcile and Delete is required")
	case (funcs.CheckHealthFunc == nil) != (len(funcs.HealthTypes) == 0):
		return errors.New("a health check needs both CheckHealth and the types of the conditions that it reports")
	case slices.Contains(funcs.HealthTypes, actuator.ConditionReady):
		return errors.New("the condition Ready belongs to the framework; give the health check another type")
	}
	return nil
}
