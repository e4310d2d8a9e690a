package secretsync

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	// holdPoll is how often a namespace that holds its Seeds back is read again.
	holdPoll = time.Second
	// readGap lets busy workers gather behind one read, where each few would have their own.
	readGap = 20 * time.Millisecond
	// readLife is how long one read serves for the writes of a backlog, while no Secret of the hub changes.
	readLife = 100 * time.Millisecond
)

var (
	errNotServed = errors.New("the Seed is not served")
	errHeld      = fmt.Errorf("%w while its namespace holds it back", errNotServed)
)

// home is the hub's namespace. It is read live between a change and its write, and not watched: a watch could report a mark
// later than the deletion of a source that followed it, and an installed role may allow no more than get.
type home struct {
	live client.Reader
	key  client.ObjectKey
	// changedAt is when a Secret of the hub was last seen to change.
	changedAt atomic.Pointer[time.Time]
	// uid is set by each read that succeeds.
	uid atomic.Pointer[types.UID]

	turn   *semaphore.Weighted
	place  operation.Namespace
	readAt time.Time
}

// active leaves out a Seed whose Restore is due, since its state does not yet say whose copies it has.
func active(seed *v1alpha1.Seed, place operation.Namespace) bool {
	decision := place.Decide(seed, operation.Facts{})
	return decision.Active() && decision.Type != gardencorev1beta1.LastOperationTypeRestore
}

// admit returns nil only on a read that is no older than maxAge, and began after the last change to a Secret.
// Callers who wait together share one.
func (h *home) admit(ctx context.Context, seed *v1alpha1.Seed, maxAge time.Duration) error {
	oldest := time.Now().Add(-maxAge)
	if changed := h.changedAt.Load(); changed != nil && changed.After(oldest) {
		oldest = *changed
	}
	if err := h.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer h.turn.Release(1)
	if !active(seed, h.place) { // An outdated hold does no harm, so all Seeds poll with one read.
		oldest = oldest.Add(-holdPoll)
	}
	if !h.readAt.After(oldest) {
		time.Sleep(time.Until(h.readAt.Add(readGap)))
		now := time.Now()
		place, err := h.read(ctx)
		if err != nil {
			return fmt.Errorf("reading the hub's namespace, which may have moved: %w", err)
		}
		h.place, h.readAt = place, now
	}
	if !active(seed, h.place) {
		return errHeld
	}
	return nil
}

func (h *home) read(ctx context.Context) (operation.Namespace, error) {
	ctx, cancel := context.WithTimeout(ctx, maxBackoff)
	defer cancel()
	namespace, cluster := &corev1.Namespace{}, &extensionsv1alpha1.Cluster{}
	if err := h.live.Get(ctx, h.key, namespace); err != nil {
		return operation.NamespaceOf(namespace, nil), err
	}
	if h.uid.Store(new(namespace.UID)); !contract.IsShootNamespace(namespace) {
		return operation.NamespaceOf(namespace, nil), nil
	}
	err := h.live.Get(ctx, h.key, cluster)
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		place := operation.NamespaceOf(namespace, nil)
		place.Shoot = !apierrors.IsForbidden(err) // Unseen is not missing.
		return place, nil
	}
	return operation.NamespaceOf(namespace, cluster), err
}
