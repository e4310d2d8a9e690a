package cloudflare

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// undoTime bounds the calls that put things back, which go on after the caller has left.
const undoTime = 20 * time.Second

// Apply takes one change at a time.
func (a *account) Apply(ctx context.Context, zone backend.Zone, changes []backend.Change) error {
	if len(changes) > 1 {
		return backend.TooBig
	}
	change := changes[0]
	proxied, err := a.proxiedBeside(ctx, zone, change)
	if err != nil {
		return backend.NotSent(err)
	}
	target, err := a.recordsURL(ctx, zone)
	if err != nil {
		return backend.NotSent(err)
	}
	calls := steps(change, proxied)
	if err := a.api.budget.await(ctx, 2*len(calls)); err != nil { // Each may have to be undone.
		return backend.NotSent(err)
	}
	for i, call := range calls {
		if err := a.api.write(ctx, target, call); err != nil {
			return a.api.undo(ctx, target, change, calls[:i], err)
		}
	}
	return nil
}

// proxiedBeside reports whether a new address joins proxied ones of the other family. Were it not proxied too,
// it would show the origin once those have gone.
func (a *account) proxiedBeside(ctx context.Context, zone backend.Zone, change backend.Change) (bool, error) {
	otherFamily := map[string]string{record.A: record.AAAA, record.AAAA: record.A}[change.Type]
	if len(change.Sets) == 0 || len(change.Old.Sets) > 0 || !slices.Contains(change.Old.Others, otherFamily) {
		return false, nil
	}
	entries, err := a.entriesAt(ctx, zone, change.Name)
	return anyProxied(entries), err
}

// write makes one call, and notes in the step the ID of what it stored.
func (c *client) write(ctx context.Context, records *url.URL, call step) error {
	method, target := http.MethodPost, records
	if call.from != nil {
		method, target = http.MethodPatch, records.JoinPath(url.PathEscape(call.from.ID))
	}
	if call.to == nil {
		_, err := c.call(ctx, http.MethodDelete, target, nil)
		return err
	}
	call.to.ID = ""
	answer, err := c.call(ctx, method, target, call.to)
	if err != nil {
		return err
	}
	var kept entry
	if json.Unmarshal(answer.Result, &kept) != nil || kept.ID == "" {
		return errUnreadable
	}
	call.to.ID = kept.ID
	if kept.value() != call.to.value() || (!kept.Proxied && kept.TTL != call.to.TTL) {
		return backend.Failed.Errorf(backend.Misconfigured, "Cloudflare stores %.100q with TTL %d in place of %.100q with TTL %d; write that in spec.values and spec.ttl",
			kept.value(), kept.TTL, call.to.value(), call.to.TTL)
	}
	return nil
}

// undo takes back the calls that were done before one failed, and returns the error of the whole change.
// A removal is only ever carried on. If the failed call may have worked, its marker has to stay, and only
// the records that made way for it are put back; Cloudflare refuses them if it did work.
func (c *client) undo(ctx context.Context, records *url.URL, change backend.Change, done []step, failure error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTime)
	defer cancel()
	whole := errors.Is(failure, backend.ErrNotSent) && len(change.Sets) > 0
	for _, call := range slices.Backward(done) {
		madeWay := call.to == nil && call.from.Name == change.Name && call.from.Type != change.Type
		if !whole && !madeWay {
			continue
		}
		if c.write(ctx, records, step{from: call.to, to: call.from}) != nil {
			return partly(failure)
		}
	}
	if whole || len(done) == 0 {
		return failure
	}
	return partly(failure)
}

// partly takes the mark [backend.ErrNotSent] off an error: the last call was not carried out, but earlier calls of the
// change were.
func partly(err error) error {
	if errors.Is(err, backend.ErrNotSent) {
		return errors.Unwrap(err)
	}
	return err
}
