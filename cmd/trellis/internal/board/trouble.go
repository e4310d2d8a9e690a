package board

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/screen"
	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/presence"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	// DefaultPatience is how long work may stay unfinished before that is trouble.
	DefaultPatience = 30 * time.Second
	// presenceSlack covers the writes of an extension between its last renewal and its end.
	presenceSlack = time.Minute
)

// Trouble is a kind of cause.
type Trouble string

// An object has the first of these that applies.
const (
	ExtensionDown Trouble = "ExtensionDown"
	NotServed     Trouble = "NotServed"
	Held          Trouble = "Held"
	BackendDown   Trouble = "BackendDown"
	TerminalError Trouble = "TerminalError"
	CallRunning   Trouble = "CallRunning"
	Failing       Trouble = "Failing"
	NotPickedUp   Trouble = "NotPickedUp"
	Polling       Trouble = "Polling"
	Unhealthy     Trouble = "Unhealthy"
)

// diagnose fills in the row's trouble.
func (s *Subject) diagnose(patience time.Duration) {
	row := &s.Row
	if row.Deleting.IsZero() && (row.Waiting == string(operation.Migrated) || row.Waiting == string(operation.NamespaceMoved)) {
		return // It is another cluster's.
	}
	var since time.Time
	if row.Trouble, row.Cause, since = s.troubleAround(); row.Trouble == "" {
		row.Trouble, row.Cause, since = s.troubleWithin(patience)
	} else {
		row.Health = unknown // Nobody looks, so status may be stale.
	}
	if row.Trouble == BackendDown {
		row.Health = unhealthy
	}
	row.Cause, row.Since = screen.Plain(row.Cause), later(cmp.Or(since.UTC(), row.Since), row.Created)
}

// troubleAround finds that no extension looks after the object, in which case its status cannot be trusted.
func (s Subject) troubleAround() (Trouble, string, time.Time) {
	switch e := s.service.Extension; {
	case s.Row.Waiting == string(operation.Released):
	case e != nil && !e.Live:
		return ExtensionDown, fmt.Sprintf("the extension %s is not running (Lease %s)", e.Name, e.Lease), e.Renewed
	case s.service.Unserved != "":
		return NotServed, s.service.Unserved, time.Time{}
	}
	return "", "", time.Time{}
}

// troubleWithin finds what the object's status and its extension report.
func (s Subject) troubleWithin(patience time.Duration) (Trouble, string, time.Time) {
	row, outage, hung := s.Row, s.outage(), s.hungCall(patience)
	overdue, codes := time.Since(row.Since) >= patience, cmp.Or(strings.Join(row.Codes, ", "), "no code")
	switch hold := s.hold(overdue); {
	case hold != "" && !row.Deleting.IsZero():
		return Held, "the deletion waits: " + hold, time.Time{}
	case hold != "":
		return Held, "work waits: " + hold, time.Time{}
	case outage != nil:
		return BackendDown, fmt.Sprintf("the %s backend %s does not answer", outage.Type, outage.Address), outage.Since
	case row.Terminal:
		return TerminalError, "a terminal error (" + codes + "), which is not tried again", time.Time{}
	case hung != nil && hung.Overdue:
		return CallRunning, "a call of the provider ignores its deadline, and blocks the next", hung.Since
	case hung != nil:
		return CallRunning, "a call of the provider has not returned", hung.Since
	case row.Error != "":
		return Failing, "an error (" + codes + "), which is tried again", time.Time{}
	case overdue && row.Waiting == string(operation.NotPickedUp):
		return NotPickedUp, operation.NotPickedUp.Explain(), time.Time{}
	case overdue && row.Message != "" && !s.calling():
		return Polling, "the provider reports progress, and has not finished", time.Time{}
	case row.Health == unhealthy, row.Health == unknown:
		worst := row.Conditions[0]
		return Unhealthy, "the health condition " + worst.Type + " is " + worst.Status, worst.Since
	}
	return "", "", time.Time{}
}

// hungCall goes by the extension's word, and else by status, which shows only the first call of a try.
func (s Subject) hungCall(patience time.Duration) *presence.Call {
	if s.Row.Error != "" {
		patience = max(patience, DefaultPatience) // A retry must not hide the error.
	}
	if slow := s.slowCall(); slow != nil && (slow.Overdue || s.service.Extension.Renewed.Sub(slow.Since) >= patience) {
		return slow
	}
	if began := s.Last().LastUpdateTime.Time; s.calling() && time.Since(began) >= patience {
		return &presence.Call{Since: began}
	}
	return nil
}

// hold says what keeps due work from being done. A stage that every move or deletion passes through, such as waiting
// for state, counts only once it is overdue.
func (s Subject) hold(overdue bool) string {
	switch reason := operation.Reason(s.Row.Waiting); {
	case reason == "", reason == operation.NotPickedUp:
	case reason == operation.Paused && s.decide().Type == "":
	case !overdue && slices.Contains([]operation.Reason{operation.Released, operation.WaitingForState, operation.Migrated, waitingReleasing}, reason):
	default:
		return waitingText(s.Row)
	}
	return ""
}

func (s Subject) calling() bool {
	return contract.Calling(contract.LastOperation(s.Object), s.GetKind())
}

func waitingText(row Row) string {
	if row.Waiting == waitingReleasing {
		return "being released; if trellis release has stopped, run it again"
	}
	return operation.Reason(row.Waiting).Explain()
}

// ByCause returns the rows that have trouble, in groups of one cause, the largest first.
func ByCause(rows []Row) (groups [][]Row) {
	index := map[string]int{}
	for _, row := range rows {
		if row.Trouble == "" {
			continue
		}
		if _, seen := index[row.Cause]; !seen {
			index[row.Cause], groups = len(groups), append(groups, nil)
		}
		groups[index[row.Cause]] = append(groups[index[row.Cause]], row)
	}
	slices.SortStableFunc(groups, func(a, b []Row) int { return len(b) - len(a) })
	return groups
}
