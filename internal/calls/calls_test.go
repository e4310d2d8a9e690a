package calls_test

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/calls"
	"github.com/trellis-kit/trellis/internal/presence"
)

func TestOnlyTheOldestSlowCallsAreAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, start := NewWithT(t), time.Now().UTC()
		returned := calls.Begin("first", start.Add(time.Minute))
		g.Expect(calls.Slow()).To(BeEmpty())

		time.Sleep(30 * time.Second)
		for range 200 {
			defer calls.Begin("later", start.Add(time.Hour))()
		}
		g.Expect(calls.Slow()).To(Equal([]presence.Call{{Object: "first", Since: start}}))

		time.Sleep(time.Minute)
		g.Expect(calls.Slow()).To(And(HaveLen(50), ContainElement(presence.Call{Object: "first", Since: start, Overdue: true})))
		returned()
		g.Expect(calls.Slow()).To(HaveEach(presence.Call{Object: "later", Since: start.Add(30 * time.Second)}))
	})
}
