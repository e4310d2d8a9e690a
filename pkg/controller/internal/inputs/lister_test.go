package inputs_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trellis-kit/trellis/pkg/controller/internal/inputs"
)

type answer struct {
	claims sets.Set[inputs.Claim]
	err    error
}

// steppedCensus finishes a count only when it is given the answer.
type steppedCensus struct {
	*inputs.ClaimLister
	server, callers chan answer
}

func newSteppedCensus() *steppedCensus {
	s := &steppedCensus{server: make(chan answer), callers: make(chan answer, 100)}
	s.ClaimLister = inputs.NewClaimLister(func(context.Context, string) (sets.Set[inputs.Claim], error) {
		a := <-s.server
		return a.claims, a.err
	})
	return s
}

func (s *steppedCensus) ask(ctx context.Context, namespace string, callers int) {
	for range callers {
		go func() {
			claims, err := s.Claims(ctx, namespace)
			s.callers <- answer{claims, err}
		}()
	}
	synctest.Wait()
}

// reply ends one count, and returns what callers have been told since the last.
func (s *steppedCensus) reply(a answer) (told []answer) {
	s.server <- a
	synctest.Wait()
	for len(s.callers) > 0 {
		told = append(told, <-s.callers)
	}
	return told
}

var (
	none = answer{claims: sets.New[inputs.Claim]()}
	some = answer{claims: sets.New(inputs.Claim{Finalizer: "trellis.dev/plant"})}
)

func TestCensusSharesOnlyACountThatBeganLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, s := NewWithT(t), newSteppedCensus()
		s.ask(t.Context(), "team", 1)
		s.ask(t.Context(), "team", 50)
		g.Expect(s.reply(none)).To(ConsistOf(none))
		s.ask(t.Context(), "team", 1)
		g.Expect(s.reply(some)).To(SatisfyAll(HaveLen(50), HaveEach(some)))
		g.Expect(s.reply(none)).To(ConsistOf(none))
	})
}

func TestCensusKeepsFailuresAndNamespacesApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, s, failure := NewWithT(t), newSteppedCensus(), answer{err: errors.New("no answer")}
		s.ask(t.Context(), "team", 3)
		s.ask(t.Context(), "other", 1)
		g.Expect(s.reply(failure)).To(ConsistOf(failure))
		g.Expect(s.reply(none)).To(ConsistOf(none))

		impatient, cancel := context.WithCancel(t.Context())
		s.ask(impatient, "team", 1)
		cancel()
		g.Expect(<-s.callers).To(Equal(answer{err: context.Canceled}))
		g.Expect(s.reply(some)).To(ConsistOf(some, some))
	})
}
