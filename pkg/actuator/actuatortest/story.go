package actuatortest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// maxStory is how many lines are shown of a long story, half from each end.
const maxStory = 60

// Method names a method of the actuator.
type Method string

// The methods whose calls are recorded.
const (
	Reconcile   Method = "Reconcile"
	Restore     Method = "Restore"
	Migrate     Method = "Migrate"
	Delete      Method = "Delete"
	ForceDelete Method = "ForceDelete"
	Orphan      Method = "Orphan"
)

// Call is one call of the actuator.
type Call struct {
	Method Method
	// Generation is that of the object that the method was given.
	Generation int64
	// Err is what it returned.
	Err error
}

var errRunning = errors.New("it has not returned")

// story is what has happened in a harness: the test's steps, indented writes and calls, and faults marked with !.
type story struct {
	mu    sync.Mutex
	lines []string
	calls []Call
}

func (s *story) tell(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lines = append(s.lines, fmt.Sprintf(format, args...))
}

// begin notes the start of a call, and returns the function that notes its end.
func (s *story) begin(call Call) (returned func(error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call.Err = errRunning
	index, line := len(s.calls), len(s.lines)
	s.calls, s.lines = append(s.calls, call), append(s.lines, describeCall(call))
	return func(err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.calls[index].Err = err
		s.lines[line] = describeCall(s.calls[index])
	}
}

func describeCall(call Call) string {
	if call.Err == nil {
		return fmt.Sprintf("  call %s: ok", call.Method)
	}
	return fmt.Sprintf("  call %s: %v", call.Method, call.Err)
}

func (s *story) callsSoFar() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *story) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := s.lines
	if extra := len(lines) - maxStory; extra > 0 {
		lines = slices.Concat(lines[:maxStory/2], []string{fmt.Sprintf("... %d more lines", extra)}, lines[extra+maxStory/2:])
	}
	return indent(strings.Join(lines, "\n"))
}

func indent(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n    ")
}

// String shows the object's status and all that has happened to it.
func (h *Harness[T]) String() string {
	return fmt.Sprintf("%s\nWhat happened:\n%s", h.describeObject(), &h.story)
}

func (h *Harness[T]) describeObject() string {
	obj, exists, err := h.read()
	switch {
	case err != nil:
		return fmt.Sprintf("The object cannot be read: %v", err)
	case !exists:
		return "The object does not exist."
	}
	status, _ := patch.StatusJSON(obj) // It was JSON a moment ago.
	status, _ = yaml.JSONToYAML(status)
	return fmt.Sprintf("The object (generation %d, %s) has the status:\n%s", obj.GetGeneration(), summary(obj), indent(string(status)))
}

func (h *Harness[T]) isSubject(obj client.Object) bool {
	_, sameKind := obj.(T)
	return sameKind && client.ObjectKeyFromObject(obj) == h.key
}

func (h *Harness[T]) describeWrite(w write) string {
	if h.isSubject(w.obj) {
		return w.verb + " the object"
	}
	kind, _ := h.seed.GroupVersionKindFor(w.obj)
	return fmt.Sprintf("%s %s %s", w.verb, kind.Kind, w.obj.GetName())
}

func (h *Harness[T]) describeReply(w write, err error) string {
	switch {
	case apierrors.IsConflict(err):
		return "conflict"
	case apierrors.IsNotFound(err):
		return "gone"
	case err != nil:
		return err.Error()
	case h.isSubject(w.obj):
		return summary(w.obj.(T))
	}
	return "ok"
}

func summary(obj actuator.Object) string {
	parts := []string{"no operation yet"}
	if last := obj.GetExtensionStatus().GetLastOperation(); last != nil {
		parts[0] = fmt.Sprintf("%s/%s", last.Type, last.State)
	}
	if request := operation.Requested(obj); request != operation.None {
		parts = append(parts, "request "+string(request))
	}
	if len(obj.GetFinalizers()) == 0 {
		parts = append(parts, "no finalizer")
	}
	return strings.Join(parts, ", ")
}
