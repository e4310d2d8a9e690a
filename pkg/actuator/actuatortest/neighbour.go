package actuatortest

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// checkNeighbour gives both objects one actuator, as a process does, so that a cache key without the namespace shows too.
func (l *life[T]) checkNeighbour() {
	if l.suite.Neighbour == nil {
		return
	}
	ctx, stop := context.WithCancel(l.processContext())
	defer stop()
	made := &seed{WithWatch: l.seed.WithWatch}
	defer func() { _ = made.purge(l.ctx, func(*unstructured.Unstructured) bool { return true }) }()
	act := l.suite.NewActuator(ctx, writes.Recording(made.registering(), ""))
	l.newActuator = func(context.Context, client.Client) actuator.Actuator[T] { return act }
	other := &life[T]{suite: l.suite, Harness: l.another(l.newActuator)}
	defer other.close()

	first := l.created()
	other.Apply(l.neighbour())
	other.expectReady()
	both := l.observe()
	l.expectNo("After its neighbour was created", both.losses(first))
	theirs := both.without(first)
	if len(theirs) == 0 && !l.suite.ReadOnly && l.shoot == nil {
		l.must(errors.New("its neighbour in another namespace made nothing of its own, and so has taken this object's things for its own"))
	}
	l.Apply(l.suite.changed())
	l.expectNo("After a Reconcile, of its neighbour's things", l.expectReady().losses(theirs))
	if l.suite.movable() {
		l.Migrate()
		l.expectNo("After Migrate, of its neighbour's things", l.expectMigrated().losses(theirs))
		l.expectNo("After Restore, of its neighbour's things", l.restored().losses(theirs))
	}
	l.Delete()
	l.expectNo("After Delete, of its neighbour's things", l.expect("gone", isGone).losses(theirs))
	other.Delete()
	other.expect("gone", isGone)
	l.expectNo("After both are gone", l.observe().changes(l.empty))
}

func (l *life[T]) neighbour() T {
	obj, err := manifestOf(l.suite.Object)
	l.must(err)
	if obj.GetNamespace() == "" {
		obj.SetName(obj.GetName() + "-neighbour")
	} else {
		obj.SetNamespace(obj.GetNamespace() + "-neighbour")
	}
	l.suite.Neighbour(obj)
	return obj
}

func isGone[T actuator.Object](_ T, exists bool) bool { return !exists }
