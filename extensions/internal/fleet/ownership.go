package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// ErrConflict is in the chain of every refusal to touch an object that is not ours.
var ErrConflict = errors.New("conflict")

// CopiedFrom returns the hub that keeps a copy, or "" for an object that is none.
func CopiedFrom(obj metav1.Object) string {
	return obj.GetAnnotations()[v1alpha1.AnnotationCopiedFrom]
}

// MayReplace returns an error unless the object in the source's place is a copy by one of the hubs, or to be adopted.
func MayReplace(source metav1.Object, copiedFrom string, hubs ...string) error {
	adopt, unreadable := operation.Switch(source, operation.AnnotationAdopt)
	switch {
	case copiedFrom == "":
		return fmt.Errorf("%w: an object named %s is there already, and is not marked as a copy; delete or rename it", ErrConflict, source.GetName())
	case adopt, slices.Contains(hubs, copiedFrom):
		return nil
	}
	conflict := fmt.Errorf("%w: the object named %s there is a copy from the hub %.100q", ErrConflict, source.GetName(), copiedFrom)
	if unreadable != nil {
		return fmt.Errorf("%w; on the source, %w", conflict, unreadable)
	}
	return fmt.Errorf("%w; delete it, or annotate the source with %s=true", conflict, operation.AnnotationAdopt)
}

const stateVersion = 1

// State is a Seed's status.state. It is stored before anything is sent to the seed, and goes along in a move.
type State struct {
	Version int `json:"version"`
	// Hub is the name with which copies are marked.
	Hub string `json:"hub"`
	// FormerHub is the name before the last move, which copies of Secrets may still carry.
	FormerHub string `json:"formerHub,omitempty"`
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
func (s State) MovedTo(hub string) *runtime.RawExtension {
	raw, _ := json.Marshal(State{Version: stateVersion, Hub: hub, FormerHub: s.Hub})
	return &runtime.RawExtension{Raw: raw}
}
