package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/internal/statusedit"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// draft is the actuator's own copy of the object.
type draft[T actuator.Object] struct {
	// work is what the actuator changes, and base is what it was when it was last saved.
	work, base T
	announce   func(T)

	// mu orders the writes made during the call, by the actuator's goroutine and by the pass.
	mu     sync.Mutex
	closed bool
}

func newDraft[T actuator.Object](obj T, announce func(T)) *draft[T] {
	if announce != nil { // An actuator always sees its operation as Processing, stored or not.
		obj = objects.Copy(obj)
		announce(obj)
	}
	return &draft[T]{work: objects.Copy(obj), base: obj, announce: announce}
}

// close hands the pass back to its own goroutine.
func (d *draft[T]) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
}

// announcement applies the draft's announcement, unless it is stored already.
func (d *draft[T]) announcement(obj T) error {
	if d.announce != nil && obj.GetExtensionStatus().GetLastOperation() == nil {
		d.announce(obj)
	}
	return nil
}

// announce lets a slow call show. The call goes on if that fails, since its outcome replaces this anyway.
func (p *pass[T]) announce(ctx context.Context, d *draft[T]) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := p.writeStatus(ctx, d.announcement); err != nil {
		p.reportWriteFailure(ctx, err)
	}
}

// saveMidway is actuator.SaveStatus. It works after the call's deadline too, when it matters most.
func (p *pass[T]) saveMidway(ctx context.Context, d *draft[T]) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return errors.New("SaveStatus was called after its call had ended")
	}
	ctx, cancel := outlive(ctx)
	defer cancel()
	if err := p.saveDraft(ctx, d, d.announcement); err != nil {
		return fmt.Errorf("saving the status: %w", err)
	}
	d.base = objects.Copy(d.work)
	return nil
}

// saveDraft stores the draft's status changes, if there is a draft, and a change of our own, in one write.
func (p *pass[T]) saveDraft(ctx context.Context, d *draft[T], change patch.Change[T]) error {
	if d == nil {
		return p.writeStatus(ctx, change)
	}
	if d.work.GetResourceVersion() != d.base.GetResourceVersion() {
		p.catchUp(ctx)
	}
	return p.writeStatus(ctx, func(obj T) error {
		if err := statusedit.Carry(obj, d.base, d.work); err != nil {
			return err
		}
		return change(obj)
	})
}

// catchUp spares us a conflict with an actuator that has written the object itself. If it fails, the write
// that follows meets that conflict and reads again.
func (p *pass[T]) catchUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	_ = p.keep(patch.Refresh(ctx, p.live, p.obj))
}
