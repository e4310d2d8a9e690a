// Package patch changes objects by merge patches that carry a resourceVersion, so that nobody's write is undone.
package patch

import (
	"context"
	"errors"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
)

const (
	maxConflicts = 50
	maxFaults    = 4
)

var (
	// ErrGone says that the object was deleted, and perhaps replaced by another of its name.
	ErrGone = errors.New("the object is gone")
	// ErrUnencodable says that the object holds something that is not JSON.
	ErrUnencodable = errors.New("the object cannot be encoded")
)

// Change edits a copy of the newest known version of an object. It runs again after each conflict or lost reply,
// so it must be safe to apply to its own result. An error abandons the write.
type Change[T client.Object] = func(T) error

// Metadata applies a change to labels, annotations, finalizers or owner references. See [Status].
func Metadata[T client.Object](ctx context.Context, c client.Client, obj T, change Change[T]) (T, error) {
	return write(ctx, c, obj, change, metadataPatch, func(into T, body client.Patch) error {
		return c.Patch(ctx, into, body)
	})
}

// Status applies a change to the status, and writes nothing if it changes nothing. The client must read from the
// API server, not from a cache. obj is left as it is; the result is the newest known version, on errors too.
func Status[T client.Object](ctx context.Context, c client.Client, obj T, change Change[T]) (T, error) {
	return write(ctx, c, obj, change, statusPatch, func(into T, body client.Patch) error {
		return c.Status().Patch(ctx, into, body)
	})
}

// Refresh reads the newest version of the same object. On errors it returns obj.
func Refresh[T client.Object](ctx context.Context, live client.Reader, obj T) (T, error) {
	fresh := objects.Blank(obj)
	err := live.Get(ctx, client.ObjectKeyFromObject(obj), fresh)
	switch {
	case apierrors.IsNotFound(err), err == nil && obj.GetUID() != "" && fresh.GetUID() != obj.GetUID():
		return obj, ErrGone
	case err != nil:
		return obj, err
	}
	fresh.SetManagedFields(nil)
	return fresh, nil
}

func write[T client.Object](ctx context.Context, live client.Reader, obj T, change Change[T],
	diff func(before, after client.Object) (client.Patch, error), send func(T, client.Patch) error,
) (T, error) {
	var tries budget
	for {
		desired := objects.Copy(obj)
		if err := change(desired); err != nil {
			return obj, err
		}
		body, err := diff(obj, desired)
		if err != nil || body == nil {
			return obj, err
		}
		written := objects.Blank(obj)
		if err = send(written, body); err == nil {
			written.SetManagedFields(nil)
			return written, nil
		}
		if obj, err = recoverFrom(ctx, live, obj, err, &tries); err != nil {
			return obj, err
		}
	}
}

// recoverFrom learns what became of the object after a failed write, which may have landed all the same.
func recoverFrom[T client.Object](ctx context.Context, live client.Reader, obj T, failure error, tries *budget) (T, error) {
	for tries.allows(ctx, failure) {
		fresh, err := Refresh(ctx, live, obj)
		if err == nil || errors.Is(err, ErrGone) {
			return fresh, err
		}
		failure = err
	}
	return obj, failure
}

// Rejected reports whether a write failed for its content, so that the same write would fail again.
func Rejected(err error) bool {
	if err == nil {
		return false
	}
	// etcd's own size limit is lower than the API server's, and comes back as a plain internal error.
	tooLarge := apierrors.IsRequestEntityTooLargeError(err) ||
		strings.Contains(err.Error(), "request is too large") || strings.Contains(err.Error(), "message larger than max")
	return tooLarge || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || errors.Is(err, ErrUnencodable)
}

// budget bounds the retries of one write. Conflicts get many, since each means that someone made progress.
type budget struct {
	conflicts, faults int
}

func (b *budget) allows(ctx context.Context, err error) bool {
	switch {
	case apierrors.IsConflict(err):
		b.conflicts++
		return b.conflicts <= maxConflicts && ctx.Err() == nil
	case Rejected(err), apierrors.IsForbidden(err), errors.Is(err, context.Canceled), b.faults == maxFaults:
		return false
	}
	pause := time.Duration(b.faults*b.faults) * 50 * time.Millisecond
	b.faults++
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
