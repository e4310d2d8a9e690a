package actuatortest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	// maxStory is how many lines are shown of a long story.
	maxStory = 18
	// maxRound is the most lines that a retry or a poll can have and still be folded.
	maxRound = 8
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
	lines := fold(s.lines)
	if len(lines) > maxStory {
		lines = fold(withoutRoutine(s.lines))
	}
	return indent(shorten(lines))
}

// fold writes lines that follow one another three times or more only once.
func fold(lines []string) (folded []string) {
	for len(lines) > 0 {
		length, times := 1, 1
		for round := 1; round <= maxRound && times < 3; round++ {
			length, times = round, repeats(lines, round)
		}
		if times < 3 {
			folded, lines = append(folded, lines[0]), lines[1:]
			continue
		}
		folded = append(append(folded, lines[:length]...), fmt.Sprintf("  ... the last %d line(s) %d more times", length, times-1))
		lines = lines[length*times:]
	}
	return folded
}

func repeats(lines []string, length int) (times int) {
	for rest := lines; len(rest) >= length && slices.Equal(lines[:length], rest[:length]); rest = rest[length:] {
		times++
	}
	return times
}

// withoutRoutine drops the framework's writes to the object, but for those that a fault follows.
func withoutRoutine(lines []string) (kept []string) {
	for i, line := range lines {
		if !strings.Contains(line, " the object: ") || isFault(line) || i+1 < len(lines) && isFault(lines[i+1]) {
			kept = append(kept, line)
		}
	}
	return kept
}

func isFault(line string) bool { return strings.HasPrefix(line, "!") }

// shorten keeps the end, and what lies around the first fault or else the beginning.
func shorten(lines []string) []string {
	if len(lines) <= maxStory {
		return lines
	}
	const before, head, tail = 4, 10, maxStory - 12
	from := min(max(slices.IndexFunc(lines, isFault)-before, 0), len(lines)-head-tail)
	return slices.Concat(elided(from), lines[from:from+head], elided(len(lines)-tail-from-head), lines[len(lines)-tail:])
}

func elided(count int) []string {
	if count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("... %d more lines", count)}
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
