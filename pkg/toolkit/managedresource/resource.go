// Package managedresource has gardener-resource-manager keep objects in a shoot or a seed.
//
// A [Resource] says which objects should exist. Nothing here blocks: while the resource manager has work left, a wait
// returns actuator.InProgress, for the actuator to return in turn. Package addon makes a whole actuator of these parts.
//
// In tests, actuatortest.Options.ResourceManager stands in for the resource manager.
package managedresource

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/readiness"
)

// Target is the cluster that gets the objects. Its value is the ManagedResource's class.
type Target string

// The targets that Gardener has a resource manager for.
const (
	Shoot Target = ""
	Seed  Target = constants.SeedResourceManagerClass
)

func (t Target) describe() string {
	switch t {
	case Shoot:
		return "the shoot"
	case Seed:
		return "the seed"
	}
	return "the cluster of class " + string(t)
}

// Resource is a ManagedResource with its content. An object that leaves the content is deleted from the target.
type Resource struct {
	// Name and Target must stay the same in every version of an extension.
	Name   string
	Target Target
	// Origin is the label origin, customarily the extension's name.
	Origin string
	// Objects need their TypeMeta, unless the scheme of the call's client knows their type. Nil ones are skipped.
	Objects []client.Object
	// Manifests are YAML or JSON documents by key, such as a rendered chart under its name.
	Manifests map[string][]byte

	// Labels are added to the ManagedResource itself.
	Labels map[string]string
	// InjectLabels are added to every object and pod template. If it is nil, those for a shoot get
	// shoot.gardener.cloud/no-cleanup=true, which spares them when Gardener empties the shoot.
	InjectLabels map[string]string
	// KeepObjects leaves the objects standing when the ManagedResource is deleted.
	KeepObjects bool
	// DeleteVolumeClaims deletes the PersistentVolumeClaims of a StatefulSet with it, and so their data.
	DeleteVolumeClaims bool
	// ForceAnnotations removes the annotations that others put on the objects.
	ForceAnnotations bool
	// NoSecretPrefix leaves "managedresource-" out of the Secret's name, as a ControlPlane's resources do.
	NoSecretPrefix bool
}

// Apply creates or updates the ManagedResource and its Secret, and writes nothing if they are right.
// It does not wait for the objects; see [Applied].
func (r Resource) Apply(ctx context.Context, namespace string) error {
	return r.write(ctx, namespace, false)
}

// Update is Apply for code that neither creates nor deletes the resource, such as a loop that renews a certificate in it.
// It does nothing if the ManagedResource is missing or being deleted, and leaves its keepObjects as it is.
func (r Resource) Update(ctx context.Context, namespace string) error {
	return r.write(ctx, namespace, true)
}

func (r Resource) write(ctx context.Context, namespace string, onlyUpdate bool) error {
	api, err := apiFor(ctx, namespace)
	if err != nil {
		return err
	}
	if r.Name == "" {
		return actuator.Terminal(errors.New("a managedresource.Resource needs a Name"))
	}
	secret, err := r.secret(api.Scheme(), namespace)
	if err == nil {
		// The resource manager writes its finalizer and status in between, and several objects may share the resource.
		err = objects.Retry(func() error { return r.try(ctx, api, secret, onlyUpdate) })
	}
	return about(r.Name, err)
}

func (r Resource) try(ctx context.Context, api api, secret *corev1.Secret, onlyUpdate bool) error {
	live, err := api.get(ctx, r.Name)
	switch {
	case err != nil:
		return err
	case onlyUpdate && (live == nil || live.DeletionTimestamp != nil):
		return nil
	case live == nil:
		return r.replace(ctx, api, nil, r.wanted(api.blank(r.Name), secret.Name), secret)
	case live.DeletionTimestamp != nil:
		return actuator.InProgress(0, fmt.Sprintf("Waiting for the former ManagedResource %s to go", r.Name), time.Second)
	case targetOf(live) != r.Target:
		return actuator.Terminal(fmt.Errorf("it is for %s, and changing that to %s would delete its objects there; give the new one another name",
			targetOf(live).describe(), r.Target.describe()))
	}
	wanted := r.wanted(live.DeepCopy(), secret.Name)
	if onlyUpdate { // A migration may have set it a moment ago.
		wanted.Spec.KeepObjects = live.Spec.KeepObjects
	}
	if equality.Semantic.DeepEqual(live, wanted) {
		readiness.Unchanged(ctx, live)
		return api.ensureSecret(ctx, secret)
	}
	return r.replace(ctx, api, live, wanted, secret)
}

// replace makes the writes for a ManagedResource that differs. live is nil for a new one.
func (r Resource) replace(ctx context.Context, api api, live, wanted *resourcesv1alpha1.ManagedResource, secret *corev1.Secret) error {
	// The resource manager would delete the objects that it can no longer decode.
	decoded, err := decode(secret.Data)
	if err != nil {
		return err
	}
	former, err := api.releaseSecrets(ctx, live)
	if err != nil {
		return err
	}
	if err := api.ensureSecret(ctx, secret); err != nil {
		return err
	}
	if err := api.put(ctx, live, wanted); err != nil {
		return err
	}
	noteChanges(ctx, r.Target, former, decoded)
	// If the content went from A to B and back to A, nothing referred to A's Secret until the write above. The garbage
	// collector may have deleted it since the first check.
	return api.ensureSecret(ctx, secret)
}

func (r Resource) wanted(mr *resourcesv1alpha1.ManagedResource, secretName string) *resourcesv1alpha1.ManagedResource {
	// Gardener's library writes keepObjects: false on such a resource. Without it, going back to that library would cause a write.
	if mr.ResourceVersion == "" && !r.NoSecretPrefix {
		mr.Spec.KeepObjects = new(false)
	}
	mr.Spec = resourcesv1alpha1.ManagedResourceSpec{
		SecretRefs:                []corev1.LocalObjectReference{{Name: secretName}},
		InjectLabels:              maps.Clone(r.InjectLabels),
		KeepObjects:               switched(mr.Spec.KeepObjects, r.KeepObjects),
		ForceOverwriteAnnotations: switched(mr.Spec.ForceOverwriteAnnotations, r.ForceAnnotations),
	}
	if r.Target != Shoot {
		mr.Spec.Class = new(string(r.Target))
	} else if r.InjectLabels == nil {
		mr.Spec.InjectLabels = map[string]string{constants.ShootNoCleanup: "true"}
	}
	if r.DeleteVolumeClaims {
		mr.Spec.DeletePersistentVolumeClaims = new(true)
	}
	mr.Labels = labels.Merge(mr.Labels, r.Labels)
	if r.Origin != "" {
		mr.Labels["origin"] = r.Origin
	}
	if r.Target == Seed && !strings.HasPrefix(mr.Namespace, constants.TechnicalIDPrefix) {
		mr.Labels[constants.GardenRole] = constants.GardenRoleSeedSystemComponent
	}
	setReferences(mr, references{}.add(kindSecret, secretName))
	return mr
}

func targetOf(mr *resourcesv1alpha1.ManagedResource) Target {
	return Target(ptr.Deref(mr.Spec.Class, ""))
}

// switched returns the new value of an optional flag. Nil and false mean the same, so whichever is stored stays, and
// taking a resource over from Gardener's library needs no write.
func switched(current *bool, on bool) *bool {
	if ptr.Deref(current, false) == on {
		return current
	}
	return &on
}
