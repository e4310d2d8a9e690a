package soak_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// writesPerRun is about what a move of a tenant takes.
const writesPerRun = 30

var errKilled = errors.New("the run was killed")

// trip is a move from the tenant's home that has neither been finished nor taken back.
type trip struct {
	to       *cluster
	aborting bool
}

// reach returns a cluster as a run sees it.
type reach func(*cluster) migration.Cluster

type planner func(context.Context, reach) (*migration.Plan, error)

// run plans and runs. It calls between before each write, which waits for that, and kills the run if it returns false.
func run(ctx context.Context, plan planner, between func() bool) error {
	ctx, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	writes, result := make(chan chan struct{}), make(chan error)
	go func() {
		p, err := plan(ctx, func(c *cluster) migration.Cluster { return c.through(gate(writes)) })
		if err == nil {
			err = p.Run(ctx)
		}
		select {
		case result <- err:
		case <-ctx.Done():
			close(result)
		}
	}()
	for {
		select {
		case write := <-writes:
			if ctx.Err() == nil && !between() {
				kill(errKilled)
			}
			close(write)
		case err := <-result:
			return errors.Join(err, context.Cause(ctx))
		}
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// gate holds each write until the channel that it sends is closed.
func gate(writes chan<- chan struct{}) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if req.Method != http.MethodGet && strings.Contains(req.URL.Path, "/namespaces") && !req.URL.Query().Has("dryRun") {
				turn := make(chan struct{})
				select {
				case writes <- turn:
					<-turn
				case <-req.Context().Done():
				}
			}
			return next.RoundTrip(req)
		})
	}
}

func (c *cluster) through(wrapper transport.WrapperFunc) migration.Cluster {
	config := c.Config()
	config.Host = c.relay.URL()
	config.Wrap(wrapper)
	return migration.Cluster{Name: c.name, Config: config}
}

func (t *tenant) planTrip(ctx context.Context, reach reach) (*migration.Plan, error) {
	plan := migration.PlanMove
	if t.trip.aborting {
		plan = migration.PlanAbort
	}
	return plan(ctx, t.namespace, reach(t.home), reach(t.trip.to), migration.Options{})
}

// others are the clusters that the tenant can go to.
func (t *tenant) others() []*cluster {
	return slices.DeleteFunc(slices.Clone(t.world.clusters), func(c *cluster) bool { return c == t.home || c == t.former || c.down })
}

// attempt is one run, during which the user may meddle. A doomed one is killed at a random write.
func (t *tenant) attempt(ctx context.Context, plan planner, doomed bool, meddle func()) error {
	// A run has dice of its own, so that the number of its writes changes no later choice.
	outer := t.dice
	t.dice = t.world.random(outer.Int())
	defer func() { t.dice = outer }()
	written, last := 0, t.dice.IntN(writesPerRun)
	err := run(ctx, plan, func() bool {
		if written++; doomed && written > last {
			return false
		}
		meddle()
		return true
	})
	switch {
	case errors.Is(err, errKilled):
		t.note("killed run", "before write", written)
	case err != nil:
		t.note("stopped run", err)
	}
	return err
}

// move is the only run during which the user also deletes: a later one cannot tell who has deleted an object.
func (t *tenant) move(ctx context.Context) {
	t.begin(pick(t.dice, t.others()))
	var deleted string
	err := t.attempt(ctx, t.planTrip, t.oneIn(2), func() {
		t.meddle(ctx)
		if !t.oneIn(2*writesPerRun) || deleted != "" || len(t.wanted) <= fewest {
			return
		}
		// A run cannot tell whether a deletion that comes just before its mark has led to a Delete.
		if name := t.anyObject(); t.isMarked(ctx, t.home) && t.delete(ctx, t.home, name) {
			deleted = name
		}
	})
	if err != nil && deleted != "" {
		// The cure is to delete it on the target too. Only if the error says so is that sure to destroy what it made.
		t.strays[deleted] = t.strays[deleted] || !strings.Contains(err.Error(), deleted+" during the move, and "+t.trip.to.name+" still has it")
		t.delete(ctx, t.trip.to, deleted)
	}
	if err != nil || t.oneIn(5) {
		t.finish(ctx)
		return
	}
	t.arrive(ctx)
}

func (t *tenant) begin(to *cluster) {
	t.trip = &trip{to: to}
	t.note("move", "from", t.home, "to", to)
}

// meddle now and then edits either copy of an object, or creates one where the user still sees the others.
func (t *tenant) meddle(ctx context.Context) {
	switch roll := t.dice.IntN(writesPerRun); {
	case roll < 2:
		t.edit(ctx, t.home, t.anyObject())
	case roll < 3:
		t.edit(ctx, t.trip.to, t.anyObject())
	case roll < 4 && len(t.wanted) < slots && len(t.specsIn(ctx, t.home)) > 0:
		t.create(ctx)
	}
}

// finish runs the move or its abort until one ends well. The operator may change their mind, but not for ever.
func (t *tenant) finish(ctx context.Context) {
	tries := 0
	t.Eventually(func() error {
		meddle := func() {}
		if tries++; tries < 3 {
			meddle = func() { t.meddle(ctx) }
			if t.oneIn(3) && (t.trip.aborting || t.isMarked(ctx, t.home)) {
				t.trip.aborting = !t.trip.aborting
				t.note(map[bool]string{true: "abort", false: "move after all"}[t.trip.aborting])
			}
		}
		meddle()
		err := t.attempt(ctx, t.planTrip, t.oneIn(2), meddle)
		t.cure(ctx, err)
		return err
	}).WithContext(ctx).Should(Succeed())
	t.arrive(ctx)
}

// cure makes the two copies equal, if an error says so and names them.
func (t *tenant) cure(ctx context.Context, err error) {
	for name, want := range t.wanted {
		if err != nil && strings.Contains(err.Error(), "dnsrecord/"+name+" has been changed in both") {
			t.note("make equal", name)
			for _, c := range []*cluster{t.home, t.trip.to} {
				t.patch(ctx, c, name, fmt.Sprintf(`"name":%q,"values":[%q]`, want.name, want.address))
			}
		}
	}
}

func (t *tenant) arrive(ctx context.Context) {
	left := t.trip.to
	if !t.trip.aborting {
		left, t.home = t.home, t.trip.to
	}
	t.trip = nil
	t.note("arrival", "in", t.home)
	t.Expect(t.specsIn(ctx, left)).To(BeEmpty(), "a run has ended well, and left objects behind")
	t.expectIntact(ctx)
}

func (t *tenant) isMarked(ctx context.Context, c *cluster) bool {
	namespace := &corev1.Namespace{}
	t.Expect(c.Client.Get(ctx, client.ObjectKey{Name: t.namespace}, namespace)).To(Succeed())
	return metav1.HasAnnotation(namespace.ObjectMeta, operation.AnnotationMovedTo)
}
