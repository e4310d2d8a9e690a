package board

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/presence"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const maxHistory = 10

// Age is how long ago something was.
func Age(moment time.Time) string { return duration.HumanDuration(max(time.Since(moment), 0)) }

// Explain says all that is known of an object, in paragraphs.
func (b *Board) Explain(ctx context.Context, s Subject) string {
	advice, command := b.nextStep(s)
	var text strings.Builder
	for _, paragraph := range [][]string{
		{s.verdict()},
		slices.Concat(s.due(), s.served(), s.lastTry(), s.health()),
		b.history(ctx, s),
		{"Next step: " + advice},
	} {
		for _, line := range paragraph {
			item, indented := strings.CutPrefix(line, "  ")
			if indented {
				text.WriteString("  ")
			}
			text.WriteString(screen.Plain(item) + "\n")
		}
		text.WriteString("\n")
	}
	if command == "" {
		return strings.TrimSuffix(text.String(), "\n")
	}
	return strings.TrimSuffix(text.String(), "\n") + "  " + screen.Plain(command) + "\n"
}

func (s Subject) verdict() string {
	text := s.Row.Ref()
	if s.Row.About != "" {
		text += " (" + s.Row.About + ")"
	}
	if s.Row.Namespace != "" {
		text += " in the namespace " + s.Row.Namespace
	}
	switch s.Row.Trouble {
	case "":
		return text + " shows no trouble."
	case NotServed: // Nothing tells when its extension went.
		return text + " is in trouble: " + s.Row.Cause + "."
	}
	return fmt.Sprintf("%s has been in trouble for %s: %s.", text, Age(s.Row.Since), s.Row.Cause)
}

func (s Subject) due() (lines []string) {
	decision := s.decide()
	switch {
	case decision.Type != "":
		lines = append(lines, fmt.Sprintf("%s is due, because %s.", decision.Type, s.whyDue(decision)))
	case decision.Reason == operation.UpToDate && s.service.Rules.Resync.Duration > 0:
		lines = append(lines, fmt.Sprintf("Nothing is due. It is checked for drift every %s.", s.service.Rules.Resync.Duration))
	default:
		lines = append(lines, "Nothing is due.")
	}
	switch {
	case decision.Action == operation.ActionRelease:
		lines = append(lines, "That needs no call: the extension only lets the object go.")
	case decision.Orphan:
		lines = append(lines, "It leaves standing what the object made.")
	case decision.Force:
		lines = append(lines, "It is forced: it deletes what it can reach, and lets the object go even if that fails.")
	}
	switch reason := operation.Reason(s.Row.Waiting); {
	case decision.Reason == operation.Released:
		lines = append(lines, "It is being deleted, and is held by others' finalizers: "+strings.Join(s.GetFinalizers(), ", ")+".")
	case reason != "" && reason != operation.NotPickedUp:
		lines = append(lines, "It is held: "+waitingText(s.Row)+".")
	case decision.Type != "":
		lines = append(lines, "Nothing holds it back.")
	}
	return lines
}

func (s Subject) whyDue(decision operation.Decision) string {
	switch last := s.Last(); {
	case !s.Row.Deleting.IsZero():
		return "the object was deleted " + Age(s.Row.Deleting) + " ago"
	case contract.Releasing(s.Object):
		return "trellis release has asked for it"
	case last.Type == "":
		return "the object has had no operation yet"
	case s.Row.Request != "":
		return "the object carries the request " + s.Row.Request
	case last.State != corev1beta1.LastOperationStateSucceeded && decision.Resync:
		return "a periodic check has not succeeded"
	case last.State != corev1beta1.LastOperationStateSucceeded:
		return "the last " + string(last.Type) + " has not succeeded"
	case decision.Resync:
		return "the last operation is to be repeated"
	case decision.Action == operation.ActionRelease:
		return "the object still has its finalizer"
	}
	return "the spec has changed"
}

func (s Subject) served() []string {
	switch e := s.service.Extension; {
	case s.service.Unseen:
		return []string{"You may not list Leases, so it is not known which extension serves it."}
	case s.service.Unserved != "":
		return []string{"It is not served: " + s.service.Unserved + "."}
	case e == nil:
		return []string{"No extension announces it. One of an earlier release or on Gardener's library may serve it."}
	case !e.Live:
		return []string{fmt.Sprintf("It is served by %s %s, which is not running: its Lease %s was last renewed %s ago.", e.Name, e.Release, e.Lease, Age(e.Renewed))}
	default:
		lines := []string{fmt.Sprintf("It is served by %s %s, which is alive: its Lease %s was renewed %s ago.", e.Name, e.Release, e.Lease, Age(e.Renewed))}
		if outage := s.outage(); outage != nil {
			lines = append(lines, fmt.Sprintf("Its backend %s has not answered for %s.", outage.Address, Age(outage.Since)))
		}
		return lines
	}
}

func (s Subject) lastTry() (lines []string) {
	last := s.Last()
	switch {
	case s.calling():
	case s.Row.Message != "":
		lines = append(lines, fmt.Sprintf("%s has been in progress for %s, and is polled. The provider says, at %d%%: %s",
			last.Type, Age(contract.UnfinishedSince(s.Object)), last.Progress, s.Row.Message))
	case last.State == corev1beta1.LastOperationStateSucceeded:
		lines = append(lines, fmt.Sprintf("The last operation, %s, succeeded %s ago.", last.Type, Age(last.LastUpdateTime.Time)))
	}
	if lines = append(lines, s.runningCall()...); s.Row.Error == "" {
		return lines
	}
	failure := "The last error: " + s.Row.Error
	if len(s.Row.Codes) > 0 {
		failure += fmt.Sprint(" ", s.Row.Codes)
	}
	return append(lines, failure, s.nextTry())
}

func (s Subject) runningCall() []string {
	call := s.slowCall()
	if call == nil && s.calling() {
		call = &presence.Call{Since: s.Last().LastUpdateTime.Time}
	} else if call == nil {
		return nil
	}
	line := fmt.Sprintf("A call of the provider began %s ago, and has not returned.", Age(call.Since))
	if timeout := s.service.Rules.Timeout.Duration; call.Overdue {
		line += " It ignores its deadline, and no other call is made until it returns or the extension is restarted."
	} else if timeout > 0 {
		line += fmt.Sprintf(" Its deadline is %s.", timeout)
	}
	return []string{line}
}

func (s Subject) nextTry() string {
	retry, slow := contract.RetryOf(s.Object), s.slowCall()
	wait := time.Until(s.Last().LastUpdateTime.Add(retry.Within)).Round(time.Second)
	switch {
	case retry.Terminal:
		return "The error is terminal: no try follows until the spec or a Secret changes, or a reconcile is requested."
	case retry.Within == 0:
		return "The extension does not say whether the error is terminal, nor when the next try comes."
	case s.Row.Trouble == ExtensionDown, s.Row.Trouble == NotServed, s.decide().Action == operation.ActionWait, slow != nil && slow.Overdue:
		return "The error is not terminal, but the next try has to wait for the above."
	case s.calling(), slow != nil:
		return "The error is not terminal, and the next try is under way."
	case wait > 0 && !contract.Resyncing(s.Object):
		return fmt.Sprintf("The error is not terminal. The next try comes within %s.", wait)
	}
	return fmt.Sprintf("The error is not terminal. The next try comes within %s of the last.", retry.Within)
}

func (s Subject) health() (lines []string) {
	for _, c := range s.Row.Conditions {
		lines = append(lines, fmt.Sprintf("%s has been %s for %s. %s", c.Type, c.Status, Age(c.Since), c.Message))
	}
	return lines
}

// history has the object's events, which tell what calls have changed, and who last wrote its spec.
func (b *Board) history(ctx context.Context, s Subject) []string {
	type entry struct {
		at   time.Time
		text string
	}
	var entries []entry
	for _, fields := range s.GetManagedFields() {
		if fields.Subresource == "" && fields.Time != nil && fields.FieldsV1 != nil && strings.Contains(fields.FieldsV1.String(), `f:spec`) {
			entries = append(entries, entry{fields.Time.Time, "Written by " + fields.Manager + ", which sets fields of the spec"})
		}
	}
	events, err := b.events(ctx, s)
	for _, event := range events {
		at := cmp.Or(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
		if event.Series != nil {
			at = event.Series.LastObservedTime.Time
		}
		entries = append(entries, entry{at, event.Type + " " + event.Reason + ": " + event.Message})
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.at.Compare(b.at) })
	lines := []string{"Recent events and changes:"}
	for _, e := range entries[max(0, len(entries)-maxHistory):] {
		lines = append(lines, "  "+Age(e.at)+" ago: "+e.text)
	}
	if err != nil {
		lines = append(lines, "  The events cannot be read: "+err.Error())
	} else if len(entries) == 0 {
		lines = append(lines, "  None.")
	}
	return lines
}

func (b *Board) events(ctx context.Context, s Subject) ([]corev1.Event, error) {
	api, err := coreclient.NewForConfig(b.session.Config)
	if err != nil {
		return nil, err
	}
	list, err := api.Events(cmp.Or(s.GetNamespace(), metav1.NamespaceDefault)).List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.uid=" + string(s.GetUID())})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}
