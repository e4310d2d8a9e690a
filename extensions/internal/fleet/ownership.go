package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// ErrConflict is in the chain of every refusal to touch an object that is not ours.
var ErrConflict = errors.New("conflict")

// CopiedFrom returns the hub that keeps a copy, or "" for an object that is none.
func CopiedFrom(obj metav1.Object) string {
	return obj.GetAnnotations()[v1alpha1.AnnotationCopiedFrom]
}

// MayReplace returns an error unless the source may be written over the object of its name on a seed. copiedFrom is
// that object's hub, or "" if it is no copy. A copy by one of the given hubs may be replaced, and so may another hub's
// under adopt=true. An object that is no copy passes only under adopt=if-equal, and the caller must then call
// [CheckEqual].
func MayReplace(source metav1.Object, copiedFrom string, hubs ...string) error {
	adopt, unreadable := operation.Switch(source, operation.AnnotationAdopt)
	switch {
	case copiedFrom == "" && operation.AdoptsIfEqual(source):
		return nil
	case copiedFrom == "":
		return fmt.Errorf("%w: an object named %s is there already, and is not marked as a copy; "+
			"to take it over if that changes nothing, annotate the source with %s=if-equal; else delete or rename it", ErrConflict, source.GetName(), operation.AnnotationAdopt)
	case adopt, slices.Contains(hubs, copiedFrom):
		return nil
	}
	conflict := fmt.Errorf("%w: the object named %s there is a copy from the hub %.100q", ErrConflict, source.GetName(), copiedFrom)
	if unreadable != nil {
		return fmt.Errorf("%w; on the source, %w", conflict, unreadable)
	}
	if operation.AdoptsIfEqual(source) { // Two hubs with one manifest would take turns for ever.
		conflict = fmt.Errorf("%w, which if-equal does not take", conflict)
	}
	return fmt.Errorf("%w; delete it, or to overwrite it annotate the source with %s=true", conflict, operation.AnnotationAdopt)
}

// CheckEqual returns an error if what was found is no copy, and making it one would change more than marks.
// The error names no value, since that may be a Secret's.
func CheckEqual(found, wanted client.Object) error {
	if hub, _ := MarkOf(found); hub != "" {
		return nil
	}
	before, after := objects.Copy(found), objects.Copy(wanted)
	Unmark(before)
	Unmark(after)
	differs := "content"
	switch {
	case equality.Semantic.DeepEqual(before, after):
		return nil
	case before.GetLabels()[labelManagedBy] != "": // A copy never has its source's value, so no edit of the source would help.
		return fmt.Errorf("%w: the object named %s there is managed by %q, so if-equal leaves it alone; "+
			"have that tool let go of it and remove its label %s, or delete or rename it", ErrConflict, found.GetName(), before.GetLabels()[labelManagedBy], labelManagedBy)
	case !maps.Equal(before.GetLabels(), after.GetLabels()):
		differs = "labels"
	case !maps.Equal(before.GetAnnotations(), after.GetAnnotations()):
		differs = "annotations"
	}
	return fmt.Errorf("%w: the object named %s there differs from the source in its %s, so if-equal leaves it alone; make the two equal, or delete or rename it",
		ErrConflict, found.GetName(), differs)
}

const stateVersion = 1

// State is a Seed's status.state. It is stored before anything is sent to the seed, and goes along in a move.
type State struct {
	Version int `json:"version"`
	// Hub is the name with which copies are marked.
	Hub string `json:"hub"`
	// FormerHub is the name before the last move, which copies of Secrets may still carry.
	FormerHub string `json:"formerHub,omitempty"`
	// Epoch is missing in the first release's state, until the Seed is restored.
	Epoch actuator.Epoch `json:"epoch,omitzero"`
}

// StateOf returns the zero State for a Seed that has none.
func StateOf(seed *v1alpha1.Seed) (State, error) {
	var state State
	if seed.Status.State == nil {
		return state, nil
	}
	if err := json.Unmarshal(seed.Status.State.Raw, &state); err != nil || state.Version > stateVersion {
		return State{}, fmt.Errorf("status.state is not of version %d; upgrade the extension, or remove the field", stateVersion)
	}
	return state, nil
}

// MovedTo returns the state of a Seed that the hub has taken over.
func (s State) MovedTo(hub string) State {
	if hub != s.Hub {
		s.Hub, s.FormerHub = hub, s.Hub
	}
	return s
}

// Raw returns the state as it is stored.
func (s State) Raw() *runtime.RawExtension {
	s.Version = stateVersion
	raw, _ := json.Marshal(s)
	return &runtime.RawExtension{Raw: raw}
}
