package call

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/statusupdater"
)

// draft is the method's own copy of the object.
type draft[T actuator.Object] struct {
	call Call[T]
	// work is what the method changes, and base is what it was when it was last saved.
	work, base T
	ownWrites  *patch.OwnWrites

	// mu orders the writes made during the call, by the method's goroutine and by the worker.
	mu     sync.Mutex
	closed bool
}

func newDraft[T actuator.Object](c Call[T]) *draft[T] {
	work := objects.Copy(c.Object)
	return &draft[T]{call: c, work: work, base: c.Object, ownWrites: patch.NewOwnWrites(work)}
}

// close keeps a goroutine that the method left behind from writing once the worker has moved on.
func (d *draft[T]) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
}

func (d *draft[T]) changes() *statusupdater.Changes[T] {
	d.mu.Lock()
	defer d.mu.Unlock()
	return &statusupdater.Changes[T]{Before: d.base, After: d.work}
}

func (d *draft[T]) whileSlow(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.call.WhileSlow(d.ownWrites.Into(ctx))
}

// save is actuator.SaveStatus. It works after the call's deadline too, when it matters most.
func (d *draft[T]) save(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return errors.New("SaveStatus was called after its call had ended")
	}
	ctx, cancel := Outlive(ctx)
	defer cancel()
	if err := d.call.Save(ctx, &statusupdater.Changes[T]{Before: d.base, After: d.work}); err != nil {
		return fmt.Errorf("saving the status: %w", err)
	}
	d.ownWrites.Rebase()
	d.base = objects.Copy(d.work)
	return nil
}
