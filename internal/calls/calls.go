// Package calls knows which calls of an actuator are running in this process, for its Lease. An object's status
// cannot say so for a poll, a resync or a health check, which write nothing before they return.
package calls

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/trellis-kit/trellis/internal/presence"
)

// A Lease is written every few seconds, and must stay small.
const (
	slowAfter = 5 * time.Second
	maxSlow   = 50
)

type call struct {
	object         types.UID
	began, overdue time.Time
}

// running is a set whose keys have the type *call.
var running sync.Map

// Begin notes that a call for an object has started. Call the result when it returns. A call that still runs at the
// time overdue is announced as one that ignores its deadline.
func Begin(object types.UID, overdue time.Time) (returned func()) {
	c := &call{object, time.Now(), overdue}
	running.Store(c, nil)
	return func() { running.Delete(c) }
}

// Slow returns the calls to announce, the oldest first.
func Slow() (slow []presence.Call) {
	now := time.Now()
	for key := range running.Range {
		if c := key.(*call); now.Sub(c.began) >= slowAfter {
			slow = append(slow, presence.Call{Object: c.object, Since: c.began.UTC().Truncate(time.Second), Overdue: now.After(c.overdue)})
		}
	}
	slices.SortFunc(slow, func(a, b presence.Call) int { return a.Since.Compare(b.Since) })
	return slow[:min(len(slow), maxSlow)]
}
