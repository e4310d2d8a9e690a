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
	// readGap is the least time between two reads, so that busy workers gather and share one.
	readGap = 20 * time.Millisecond
	// readLife is how long a read stays good for a backlog of writes, as long as no Secret of the hub changes.
	readLife = 100 * time.Millisecond
)

var (
	errNotServed = errors.New("the Seed is not served")
	errHeld      = fmt.Errorf("%w while its namespace holds it back", errNotServed)
)

// hubNamespace tells whether the hub's namespace holds its Seeds back, as it does once it has moved to another hub.
//
// It is read from the API server before a change is copied, and not watched. When a namespace is marked as moved and
// its Secrets are then deleted, two watches could deliver the deletions first, and the copies would go too. Also, the
// installed role may allow no more than get.
type hubNamespace struct {
	live client.Reader
	key  client.ObjectKey
	// changedAt is when a Secret of the hub was last seen to change.
	changedAt atomic.Pointer[time.Time]
	// uid is set by each read that succeeds.
	uid atomic.Pointer[types.UID]

	turn    *semaphore.Weighted
	nsState operation.Namespace
	readAt  time.Time
}

// active leaves out a Seed whose Restore is due, since its state does not yet say whose copies it has.
func active(seed *v1alpha1.Seed, nsState operation.Namespace) bool {
	decision := nsState.Decide(seed, operation.Facts{})
	return decision.Active() && decision.Type != gardencorev1beta1.LastOperationTypeRestore
}

// admit returns nil if the namespace lets the Seed be served. It goes by a read that is no older than maxAge, and that
// began after the last change to a Secret. Callers that wait at the same time share one read.
func (h *hubNamespace) admit(ctx context.Context, seed *v1alpha1.Seed, maxAge time.Duration) error {
	oldest := time.Now().Add(-maxAge)
	if changed := h.changedAt.Load(); changed != nil && changed.After(oldest) {
		oldest = *changed
	}
	if err := h.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer h.turn.Release(1)
	if !active(seed, h.nsState) { // An outdated hold does no harm, so all Seeds poll with one read.
		oldest = oldest.Add(-holdPoll)
	}
	if !h.readAt.After(oldest) {
		time.Sleep(time.Until(h.readAt.Add(readGap)))
		now := time.Now()
		nsState, err := h.read(ctx)
		if err != nil {
			return fmt.Errorf("reading the hub's namespace, which may have moved: %w", err)
		}
		h.nsState, h.readAt = nsState, now
	}
	if !active(seed, h.nsState) {
		return errHeld
	}
	return nil
}

func (h *hubNamespace) read(ctx context.Context) (operation.Namespace, error) {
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
		nsState := operation.NamespaceOf(namespace, nil)
		nsState.Shoot = !apierrors.IsForbidden(err) // A Cluster that we may not read must not count as missing, which would hold the Seeds back.
		return nsState, nil
	}
	return operation.NamespaceOf(namespace, cluster), err
}
