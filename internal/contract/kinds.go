// Package contract holds the rules on which the reconciler, the test kit and the command line must agree: how the kinds
// differ, what the annotations of an object and its namespace mean, and which DNSRecord names a namespace's owner.
package contract

import (
	"reflect"
	"strings"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// finalizerPrefix starts the finalizers of Gardener's kinds.
const finalizerPrefix = "extensions.gardener.cloud/"

const (
	shortTimeout = 3 * time.Minute
	longTimeout  = 20 * time.Minute
)

// Traits says how a kind departs from the plain case, which is the zero value.
type Traits struct {
	// Gardener is set for Gardener's own kinds.
	Gardener bool
	// Finalizer is empty where the author chooses it.
	Finalizer string
	// Slow kinds get a longer deadline.
	Slow bool
	// TracksCreated kinds have the Created condition.
	TracksCreated bool
	// Immovable kinds have no Migrate and no Restore, and ignore those requests.
	Immovable bool
	// IgnoresFailedShoot kinds are worked on while their Shoot is failed.
	IgnoresFailedShoot bool
	// KeepsOthersFinalizers kinds lose only our finalizer when they are migrated.
	KeepsOthersFinalizers bool
	// ForcedByOwnAnnotation kinds carry Gardener's force deletion mark themselves, in place of the Shoot.
	ForcedByOwnAnnotation bool
	// GardenletOwnsState kinds must not write status.state.
	GardenletOwnsState bool
}

var gardenerKinds = map[string]Traits{
	"BackupBucket":            {Finalizer: "backupbucket", Immovable: true, IgnoresFailedShoot: true},
	"BackupEntry":             {Finalizer: "backupentry", IgnoresFailedShoot: true},
	"Bastion":                 {Finalizer: "bastion", Slow: true, Immovable: true, IgnoresFailedShoot: true, ForcedByOwnAnnotation: true},
	"ContainerRuntime":        {Finalizer: "containerruntime"},
	"ControlPlane":            {Finalizer: "controlplane"},
	"DNSRecord":               {Finalizer: "dnsrecord", TracksCreated: true},
	"Extension":               {},
	"Infrastructure":          {Finalizer: "infrastructure", Slow: true, KeepsOthersFinalizers: true},
	"Network":                 {Finalizer: "network"},
	"OperatingSystemConfig":   {Finalizer: "operatingsystemconfigs"}, // The plural is Gardener's.
	"SelfHostedShootExposure": {Finalizer: "selfhostedshootexposure", Slow: true, Immovable: true, IgnoresFailedShoot: true},
	"Worker":                  {Finalizer: "worker", Slow: true, KeepsOthersFinalizers: true, GardenletOwnsState: true},
}

func init() {
	for kind, traits := range gardenerKinds {
		traits.Gardener = true
		if traits.Finalizer != "" {
			traits.Finalizer = finalizerPrefix + traits.Finalizer
		}
		gardenerKinds[kind] = traits
	}
}

var gardenerPackage = reflect.TypeFor[extensionsv1alpha1.Cluster]().PkgPath()

// TraitsOf returns the traits of an object's kind, known by its Go type or else by its apiVersion and kind.
func TraitsOf(obj extensionsv1alpha1.Object) Traits {
	if goType := reflect.TypeOf(obj).Elem(); goType.PkgPath() == gardenerPackage {
		return gardenerKinds[goType.Name()]
	}
	if kind := obj.GetObjectKind().GroupVersionKind(); kind.Group == extensionsv1alpha1.SchemeGroupVersion.Group {
		return gardenerKinds[kind.Kind]
	}
	return Traits{}
}

// Timeout is the default deadline of one call.
func (t Traits) Timeout() time.Duration {
	if t.Slow {
		return longTimeout
	}
	return shortTimeout
}

// BackupSecret returns the Secret of a backup kind, which Gardener expects to carry the kind's own finalizer.
func BackupSecret(obj extensionsv1alpha1.Object) (corev1.SecretReference, bool) {
	switch obj := obj.(type) {
	case *extensionsv1alpha1.BackupBucket:
		return obj.Spec.SecretRef, true
	case *extensionsv1alpha1.BackupEntry:
		return obj.Spec.SecretRef, true
	}
	return corev1.SecretReference{}, false
}

// Finalizer returns the default finalizer of a controller that serves the given values of spec.type.
func Finalizer(kind schema.GroupVersionKind, traits Traits, types []string) string {
	switch {
	case traits.Finalizer != "":
		return traits.Finalizer
	case traits.Gardener && len(types) > 0:
		return finalizerPrefix + types[0]
	}
	return kind.Group + "/" + strings.ToLower(kind.Kind)
}
