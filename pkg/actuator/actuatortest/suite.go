package actuatortest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// Suite describes an actuator to [Conformance] and [Sweep]. They take the sample through many lives, one after the
// other and always under the same name, and stop at the first failure, which may leave things behind outside.
type Suite[T actuator.Object] struct {
	// NewActuator is called for each start of the extension, and must share nothing with earlier actuators but the
	// outside world. The context ends with that process, and the client is the one that actuator.Client returns.
	NewActuator func(ctx context.Context, c client.Client) actuator.Actuator[T]
	// Object is a sample that the actuator can reconcile.
	Object T
	// Change, if set, edits the sample's spec into another that is valid. Without it no spec change is tested.
	Change func(obj T)
	// Neighbour, if set, adapts a copy of the sample that has been put into another namespace, or for a kind without
	// namespaces given another name. It need change only what two objects cannot share, such as a DNS name.
	Neighbour func(obj T)
	// Observe returns what exists outside, found without the object's help, so that a leak shows. Include IDs and
	// generated values. Leave out times, counters, and marks of the seed that holds a thing.
	// With [Options.ResourceManager] or [Options.MachineController] it is optional, and for what those do not see.
	Observe func(ctx context.Context, c client.Client) (World, error)
	// ReadOnly says that the actuator makes nothing outside. Observe is then optional.
	ReadOnly bool
	// MaxFaults bounds the sweep for a slow backend; each fault costs one life of the object. The crashes just
	// after a call come first, and the rest are a fixed, even sample. Default: all, which is 130 and up.
	MaxFaults int
	// Options describes the actuator's surroundings.
	Options Options

	newCluster func() client.WithWatch
	witness    func() witness[T]
}

func (s *Suite[T]) prepare(t TB) {
	t.Helper()
	var err error
	switch {
	case s.NewActuator == nil:
		err = errors.New("Suite.NewActuator is required")
	case reflect.ValueOf(&s.Object).Elem().IsZero():
		err = errors.New("Suite.Object is required")
	case s.Observe == nil && !s.ReadOnly && !s.Options.ResourceManager && !s.Options.MachineController:
		err = errors.New("Suite.Observe is required, unless the actuator makes nothing and Suite.ReadOnly says so")
	case s.MaxFaults < 0:
		err = errors.New("Suite.MaxFaults is negative; leave it zero to try every fault")
	case s.Change != nil && reflect.DeepEqual(s.changed(), objects.Copy(s.Object)):
		err = errors.New("Suite.Change changes nothing; make it edit the spec")
	default:
		s.newCluster, err = connect[T](s.Options)
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// changed returns the sample with the other spec, if there is one.
func (s *Suite[T]) changed() T {
	obj := objects.Copy(s.Object)
	if s.Change != nil {
		s.Change(obj)
	}
	return obj
}

func (s *Suite[T]) movable() bool {
	return !contract.TraitsOf(s.Object).Immovable
}

// life is one run of the sample from its creation to its deletion, in a cluster of its own. Conformance uses one for
// each rule, and Sweep one for each fault.
type life[T actuator.Object] struct {
	*Harness[T]
	suite *Suite[T]
	// empty is the world before anything was made.
	empty World
}

// live runs a life.
func (s *Suite[T]) live(t framed, run func(*life[T])) {
	t.Helper()
	l := &life[T]{suite: s, Harness: newHarness(t, s.newCluster(), s.NewActuator, s.Options)}
	defer l.close()
	if s.witness != nil {
		l.witness = s.witness()
	}
	l.empty = l.observe()
	run(l)
}

func (l *life[T]) observe() World {
	world := World{}
	if l.suite.Observe != nil {
		seen, err := l.suite.Observe(l.ctx, l.Client())
		if err != nil {
			l.must(fmt.Errorf("Suite.Observe failed: %w", err))
		}
		maps.Copy(world, seen)
	}
	l.must(errors.Join(l.observeShoot(world), l.observeMachines(world)))
	return world
}

// expectNo fails if there are findings.
func (l *life[T]) expectNo(when string, findings []string) {
	if len(findings) > 0 {
		l.t.Fatalf("%s:\n%s\n\n%s", when, listed(findings), l)
	}
}

// expect settles the object, and fails unless it ends as wished. It returns the world.
func (l *life[T]) expect(wish string, holds func(obj T, exists bool) bool) World {
	l.Settle()
	obj, exists, err := l.read()
	if err == nil && !holds(obj, exists) {
		err = fmt.Errorf("the object should be %s by now", wish)
	}
	l.must(err)
	return l.observe()
}

func (l *life[T]) expectReady() World {
	return l.expect("ready", func(obj T, exists bool) bool { return exists && isReady(obj) })
}

func (l *life[T]) expectMigrated() World {
	world := l.expect("migrated", func(obj T, exists bool) bool { return exists && contract.Migrated(obj) })
	l.expectNoManagedResource("After Migrate")
	return world
}

func (l *life[T]) expectNothingLeft() {
	world := l.expect("gone", isGone)
	l.expectNoManagedResource("After the object is gone")
	l.expectNo("After the object is gone", world.changes(l.empty))
}

func (l *life[T]) created() World {
	l.Apply(l.suite.Object)
	return l.expectReady()
}

func (l *life[T]) restored() World {
	l.Restore(l.Object())
	return l.expectReady()
}

func (l *life[T]) deleted() {
	l.Delete()
	l.expectNothingLeft()
}
