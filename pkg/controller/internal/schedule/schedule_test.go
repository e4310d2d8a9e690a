package schedule_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/pkg/controller/internal/schedule"
)

const never = time.Duration(-1)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func newTimetable(random float64) *schedule.Timetable[string] {
	policy := &schedule.Policy{
		Resync: time.Hour, Health: 100 * time.Second, MinBackoff: time.Second, MaxBackoff: 10 * time.Second, Random: func() float64 { return random },
	}
	return new(schedule.NewTimetable[string](policy, noon))
}

func sinceNoon(moment time.Time) time.Duration {
	if moment.IsZero() {
		return never
	}
	return moment.Sub(noon)
}

func TestWhenWorkIsDueAgain(t *testing.T) {
	failure := schedule.Result{}
	for name, test := range map[string]struct {
		results []schedule.Result
		then    func(*schedule.Timetable[string])
		want    time.Duration
	}{
		"at once if it is new":                    {want: 0},
		"after the backoff":                       {results: []schedule.Result{failure}, want: time.Second},
		"which doubles":                           {results: []schedule.Result{failure, failure, failure}, want: 4 * time.Second},
		"up to its cap, however many tries":       {results: make([]schedule.Result, 100), want: 10 * time.Second},
		"or up to a lower cap":                    {results: []schedule.Result{failure, failure, {MaxBackoff: 3 * time.Second}}, want: 3 * time.Second},
		"after the delay that it asks for":        {results: []schedule.Result{{Delay: time.Hour}}, want: time.Hour},
		"which starts the backoff afresh":         {results: []schedule.Result{failure, failure, {Delay: time.Hour}, failure}, want: time.Second},
		"not at once even after a success":        {results: []schedule.Result{{Succeeded: true}}, want: time.Second},
		"unless it has needed nothing in between": {results: []schedule.Result{{Succeeded: true}}, then: (*schedule.Timetable[string]).Rest, want: 0},
		"never after a terminal error":            {results: []schedule.Result{{Terminal: true, Delay: time.Hour}}, want: never},
		"unless an input changes": {
			results: []schedule.Result{{Terminal: true}}, then: func(t *schedule.Timetable[string]) { t.InputsChanged(noon) }, want: 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, timetable := NewWithT(t), newTimetable(0)
			for _, result := range test.results {
				timetable.Note("work", result, noon, noon)
			}
			if test.then != nil {
				test.then(timetable)
			}
			g.Expect(sinceNoon(timetable.DueAt("work", noon))).To(Equal(test.want))
			g.Expect(timetable.DueAt("other work", noon)).To(Equal(noon))
		})
	}
}

func TestPeriods(t *testing.T) {
	later := noon.Add(2 * time.Hour)
	for name, test := range map[string]struct {
		random        float64
		happens       func(*schedule.Timetable[string])
		resync, check time.Duration
	}{
		"begin with a check":                      {0, func(*schedule.Timetable[string]) {}, time.Hour, 0},
		"are spread widely at first":              {1, func(*schedule.Timetable[string]) {}, 30 * time.Minute, 0},
		"start afresh with a stored success":      {1, func(t *schedule.Timetable[string]) { t.Note("", schedule.Result{Succeeded: true}, noon, later) }, 174 * time.Minute, 2 * time.Hour},
		"stay due after any other result":         {0, func(t *schedule.Timetable[string]) { t.Note("", schedule.Result{}, noon, later) }, time.Hour, 0},
		"end with a changed input":                {0, func(t *schedule.Timetable[string]) { t.InputsChanged(noon.Add(time.Second)) }, time.Second, time.Second},
		"run from the start of a slow check":      {0, func(t *schedule.Timetable[string]) { t.Checked(noon, noon.Add(time.Minute)) }, time.Hour, 100 * time.Second},
		"leave a gap after one that took all its": {0, func(t *schedule.Timetable[string]) { t.Checked(noon, noon.Add(100*time.Second)) }, time.Hour, 110 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			timetable := newTimetable(test.random)
			test.happens(timetable)
			NewWithT(t).Expect([]time.Duration{sinceNoon(timetable.ResyncAt()), sinceNoon(timetable.CheckAt())}).To(HaveExactElements(test.resync, test.check))
		})
	}
}

// crowd is twenty objects with a Secret each, and nine workers. Their calls all name one backend.
type crowd struct {
	*schedule.Bulkhead
	standings [20]schedule.Standing
	basis     string
}

// start returns the calls that get as far as the backend, out of those of the objects from one to another.
func (c *crowd) start(from, to int, fresh bool) (slots []*schedule.Slot) {
	for i := from; i < to; i++ {
		switch slot := c.Admit(&c.standings[i], schedule.Request{Guess: fmt.Sprint("secret-", i), Basis: "spec " + c.basis, Fresh: fresh}); {
		case slot == nil:
		case slot.Use("backend " + c.basis):
			slots = append(slots, slot)
		default:
			end([]*schedule.Slot{slot}, false)
		}
	}
	return slots
}

func end(slots []*schedule.Slot, timedOut bool) {
	for _, slot := range slots {
		slot.Ended(timedOut)
		slot.Release()
	}
}

func TestBulkhead(t *testing.T) {
	answer := func(c *crowd) { end(c.start(19, 20, true), false) }
	for name, test := range map[string]struct {
		// then follows a timeout of the first ten objects.
		then     func(*crowd)
		from, to int
		fresh    bool
		want     int
	}{
		"retries get a third of the workers":                {from: 0, to: 10, want: 3},
		"other calls to that backend get a third":           {from: 10, to: 20, fresh: true, want: 3},
		"which the retries cannot take from them":           {then: func(c *crowd) { c.start(0, 10, false) }, from: 10, to: 20, fresh: true, want: 3},
		"nor from a new request":                            {then: func(c *crowd) { c.start(1, 10, false) }, from: 0, to: 1, fresh: true, want: 1},
		"a call that is turned away is no answer":           {then: func(c *crowd) { c.start(10, 20, true) }, from: 0, to: 10, want: 3},
		"after an answer, others have no limit":             {then: answer, from: 10, to: 20, fresh: true, want: 10},
		"and retries may use all workers but one":           {then: answer, from: 0, to: 10, want: 8},
		"but only once, if they time out all the same":      {then: func(c *crowd) { answer(c); end(c.start(0, 8, false), true); answer(c) }, from: 0, to: 8, want: 3},
		"objects that turn to another backend are not held": {then: func(c *crowd) { c.basis = "changed" }, from: 0, to: 10, want: 10},
		"the suspicion stays while one of them is left":     {then: func(c *crowd) { c.Forget(&c.standings[0]) }, from: 10, to: 20, want: 3},
		"or one that was turned away": {then: func(c *crowd) {
			probes := c.start(10, 14, true)
			for i := range 10 {
				c.Forget(&c.standings[i])
			}
			for _, probe := range probes {
				probe.Release()
			}
		}, from: 14, to: 20, want: 3},
		"and goes with the last": {then: func(c *crowd) {
			for i := range 10 {
				c.Forget(&c.standings[i])
			}
		}, from: 10, to: 20, want: 10},
	} {
		t.Run(name, func(t *testing.T) {
			c := &crowd{Bulkhead: schedule.NewBulkhead(9)}
			end(c.start(0, 10, true), true)
			if test.then != nil {
				test.then(c)
			}
			NewWithT(t).Expect(c.start(test.from, test.to, test.fresh)).To(HaveLen(test.want))
		})
	}
}

func TestBulkheadBlamesTheLastBackendNamed(t *testing.T) {
	g, bulkhead := NewWithT(t), schedule.NewBulkhead(2)
	call := func(backends ...string) *schedule.Slot {
		slot := bulkhead.Admit(&schedule.Standing{}, schedule.Request{Basis: "spec"})
		for _, backend := range backends {
			slot.Use(backend)
		}
		return slot
	}
	end([]*schedule.Slot{call("cluster", "repository")}, true)
	end([]*schedule.Slot{call("cluster")}, false)
	g.Expect(call("repository").Refused()).To(BeFalse())
	g.Expect(call("cluster", "repository").Refused()).To(BeTrue())
	g.Expect(call("cluster").Refused()).To(BeFalse())
}

func TestPostponementGrowsWithTheWait(t *testing.T) {
	var standing schedule.Standing
	var delays []time.Duration
	for _, waited := range []time.Duration{0, 8 * time.Second, time.Hour} {
		delays = append(delays, standing.Postpone(noon.Add(waited)))
	}
	NewWithT(t).Expect(delays).To(HaveExactElements(100*time.Millisecond, 2*time.Second, 30*time.Second))
}
