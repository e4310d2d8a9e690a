package actuatortest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/storyline"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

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
	return indent(storyline.Condense(s.lines))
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
	status := obj.GetExtensionStatus()
	var conditions, fields []string
	for _, c := range status.GetConditions() {
		conditions = append(conditions, fmt.Sprintf("%s=%s (%s)", c.Type, c.Status, c.Message))
	}
	if len(conditions) > 0 {
		fields = append(fields, "conditions: "+strings.Join(conditions, ", "))
	}
	if last := status.GetLastError(); last != nil {
		fields = append(fields, fmt.Sprintf("lastError: %s %v", last.Description, last.Codes))
	}
	if state := status.GetState(); state != nil {
		fields = append(fields, "state: "+string(state.Raw))
	}
	if provider := status.GetProviderStatus(); provider != nil {
		fields = append(fields, "providerStatus: "+string(provider.Raw))
	}
	return strings.TrimSpace(fmt.Sprintf("The object (generation %d, %s) has the status:\n%s", obj.GetGeneration(), summary(obj), indent(fields)))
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
