// Package schedule says when an object is next due, and whether it may have a worker. It reads no clock and makes no
// request. What it remembers only spaces work out: a restart loses it, and loses no guarantee with it.
package schedule

import (
	"cmp"
	"time"
)

const (
	// jitter is the share by which periods and backoffs are shortened at random, so that objects drift apart.
	jitter = 0.1
	// firstJitter is wider, since a restart meets all objects at once.
	firstJitter = 0.5
)

// Policy is a controller's periods. A period of zero means never.
type Policy struct {
	Resync, Health         time.Duration
	MinBackoff, MaxBackoff time.Duration
	// Random returns a number in [0, 1).
	Random func() float64
}

// Result is what became of a try. Report success only once it is stored: else the next resync would be a period
// away, while the object's status is still the old one.
type Result struct {
	// Succeeded starts the periods afresh.
	Succeeded bool
	// Continues says that the actuator itself asked to be called again, to poll or to repeat.
	Continues bool
	// Terminal waits for other work, or for a changed input.
	Terminal bool
	// Delay, if positive, replaces the backoff.
	Delay time.Duration
	// MaxBackoff, if positive, lowers the backoff's cap.
	MaxBackoff time.Duration
}

// Timetable is one object's. W identifies a piece of work; in its results the zero time stands for never.
type Timetable[W comparable] struct {
	policy            *Policy
	resyncAt, checkAt time.Time
	// last holds back what has just been tried, successfully or not, so that no cause whatever can make it spin.
	last *try[W]
}

type try[W comparable] struct {
	work      W
	began     time.Time
	next      time.Time
	tries     int
	continues bool
}

// NewTimetable returns that of an object which has just been met.
func NewTimetable[W comparable](policy *Policy, now time.Time) Timetable[W] {
	return Timetable[W]{policy: policy, checkAt: now, resyncAt: policy.after(now, policy.Resync, firstJitter)}
}

// ResyncAt is when finished work is to be reconciled again.
func (t *Timetable[W]) ResyncAt() time.Time { return t.resyncAt }

// CheckAt is when the next health check is due.
func (t *Timetable[W]) CheckAt() time.Time { return t.checkAt }

// DueAt is when the work may be done: now, unless it is what was tried last.
func (t *Timetable[W]) DueAt(work W, now time.Time) time.Time {
	if t.Tried(work) {
		return t.last.next
	}
	return now
}

// Idle reports whether nothing has been tried since the object was met, or last needed nothing.
func (t *Timetable[W]) Idle() bool { return t.last == nil }

// Tried reports whether the work is what was tried last.
func (t *Timetable[W]) Tried(work W) bool { return t.last != nil && t.last.work == work }

// Continues reports whether the work's last try asked for this one.
func (t *Timetable[W]) Continues(work W) bool { return t.Tried(work) && t.last.continues }

// Began is when work that has been tried was first begun, or last succeeded.
func (t *Timetable[W]) Began(work W) (time.Time, bool) {
	if !t.Tried(work) {
		return time.Time{}, false
	}
	return t.last.began, true
}

// Backoff is the longest delay that follows if the present try of the work fails.
func (t *Timetable[W]) Backoff(work W, lowerCap time.Duration) time.Duration {
	return t.policy.backoff(t.tries(work), lowerCap)
}

// tries includes the present one.
func (t *Timetable[W]) tries(work W) int {
	if t.Tried(work) {
		return t.last.tries + 1
	}
	return 1
}

// Note plans the next try of work that began at some time and has had a try now.
func (t *Timetable[W]) Note(work W, result Result, began, now time.Time) {
	next := &try[W]{work: work, began: began, continues: result.Continues}
	switch {
	case result.Terminal:
	case result.Delay > 0:
		next.next = now.Add(result.Delay)
	default:
		next.tries, next.next = t.tries(work), t.policy.after(now, t.Backoff(work, result.MaxBackoff), jitter)
	}
	if t.last = next; result.Succeeded {
		next.began, t.checkAt, t.resyncAt = now, now, t.policy.after(now, t.policy.Resync, jitter)
	}
}

// Rest forgets the last try of an object that needs nothing, or is held.
func (t *Timetable[W]) Rest() { t.last = nil }

// InputsChanged ends any backoff, and brings the next resync and health check forward.
func (t *Timetable[W]) InputsChanged(now time.Time) {
	if t.resyncAt, t.checkAt = now, now; t.last != nil {
		t.last.next = now
	}
}

// Progressed ends a wait that the actuator has asked for.
func (t *Timetable[W]) Progressed(now time.Time) {
	if t.last != nil && t.last.continues {
		t.last.next = now
	}
}

// Checked plans the next health check. The period runs from the start of the last, so that a slow check does not
// stretch it. But one that takes all its time is followed by a gap, in which a waiting operation gets its turn.
func (t *Timetable[W]) Checked(began, now time.Time) {
	if t.checkAt = t.policy.after(began, t.policy.Health, jitter); t.checkAt.Sub(now) < t.policy.Health/10 {
		t.checkAt = now.Add(t.policy.Health / 10)
	}
}

func (p *Policy) backoff(tries int, lowerCap time.Duration) time.Duration {
	limit := min(p.MaxBackoff, cmp.Or(lowerCap, p.MaxBackoff))
	delay := p.MinBackoff
	for ; tries > 1 && delay < limit; tries-- {
		delay *= 2
	}
	return min(delay, limit)
}

func (p *Policy) after(now time.Time, period time.Duration, share float64) time.Time {
	if period == 0 {
		return time.Time{}
	}
	return now.Add(period - time.Duration(p.Random()*share*float64(period)))
}

// Reached is false for never.
func Reached(moment, now time.Time) bool {
	return !moment.IsZero() && !now.Before(moment)
}

// Earlier returns the earlier of two times, either of which may be never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
