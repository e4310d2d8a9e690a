package inputs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/patch"
)

const secretLocks = 64

// Claim is an object's use of a Secret.
type Claim struct {
	Secret types.NamespacedName
	// Finalizer is shared by all the objects that would hold the Secret for the same reason.
	Finalizer string
}

// Holder keeps a finalizer on each Secret for as long as some object claims it.
type Holder struct {
	metadata client.Reader
	live     client.Client
	// claimed asks the API server, because other shards' objects and the newest ones are not known here.
	claimed func(context.Context, Claim) (bool, error)
	locks   keymutex.KeyMutex

	mu     sync.Mutex
	claims index[Claim]
	// unreleased are the claims that a user gave up last, until their Secrets have been dealt with.
	unreleased map[types.NamespacedName]sets.Set[Claim]
}

// NewHolder returns a Holder that removes a finalizer only when claimed says that nobody needs it.
func NewHolder(metadata client.Reader, live client.Client, claimed func(context.Context, Claim) (bool, error)) *Holder {
	return &Holder{
		metadata: metadata, live: live, claimed: claimed, locks: keymutex.NewHashed(secretLocks),
		claims: newIndex[Claim](), unreleased: map[types.NamespacedName]sets.Set[Claim]{},
	}
}

// Set makes these the claims of an object: their Secrets are held, and those that lost their last claim are let go.
func (h *Holder) Set(ctx context.Context, user types.NamespacedName, claims []Claim) error {
	h.mu.Lock()
	dropped := append(h.claims.set(user, claims), h.unreleased[user].UnsortedList()...)
	delete(h.unreleased, user)
	h.mu.Unlock()

	var failures []error
	for _, claim := range slices.Concat(claims, dropped) {
		failures = append(failures, h.Sync(ctx, claim))
	}
	err := errors.Join(failures...)
	if err != nil && len(dropped) > 0 {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.unreleased[user] = sets.New(dropped...)
	}
	return err
}

// Wanted reports whether an object known here makes the claim.
func (h *Holder) Wanted(claim Claim) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.claims.usersOf[claim] != nil
}

// Sync adds or removes the claim's finalizer, as its Secret needs. A missing Secret needs nothing.
func (h *Holder) Sync(ctx context.Context, claim Claim) error {
	if due, err := h.seemsDue(ctx, claim); !due {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	h.locks.LockKey(claim.Secret.String())
	defer h.locks.UnlockKey(claim.Secret.String()) //nolint:errcheck // Always nil.
	// All the workers may have queued for one new Secret, and the first has done it for the rest.
	if due, err := h.seemsDue(ctx, claim); !due {
		return err
	}

	secret, err := readMetadata(ctx, h.live, SecretKind, claim.Secret)
	if err == nil {
		_, err = patch.Metadata(ctx, h.live, secret, func(secret *metav1.PartialObjectMetadata) error {
			return h.adjust(ctx, secret, claim)
		})
	}
	if client.IgnoreNotFound(err) == nil || errors.Is(err, patch.ErrGone) {
		return nil
	}
	return fmt.Errorf("updating the finalizer %s of Secret %s: %w", claim.Finalizer, claim.Secret, err)
}

// seemsDue asks only the cache. A Secret that it has not seen yet is held when its event comes.
func (h *Holder) seemsDue(ctx context.Context, claim Claim) (bool, error) {
	wanted := h.Wanted(claim)
	cached, err := readMetadata(ctx, h.metadata, SecretKind, claim.Secret)
	return err == nil && !settled(cached, claim, wanted), client.IgnoreNotFound(err)
}

func (h *Holder) adjust(ctx context.Context, secret client.Object, claim Claim) error {
	wanted := h.Wanted(claim)
	switch {
	case settled(secret, claim, wanted):
		return nil
	case wanted:
		controllerutil.AddFinalizer(secret, claim.Finalizer)
		return nil
	}
	claimed, err := h.claimed(ctx, claim)
	if err == nil && !claimed && !h.Wanted(claim) { // A newcomer may have found the finalizer in place meanwhile.
		controllerutil.RemoveFinalizer(secret, claim.Finalizer)
	}
	return err
}

// settled counts a terminating Secret as held, since it can take no new finalizer.
func settled(secret client.Object, claim Claim, wanted bool) bool {
	held := controllerutil.ContainsFinalizer(secret, claim.Finalizer)
	return held == wanted || wanted && secret.GetDeletionTimestamp() != nil
}
