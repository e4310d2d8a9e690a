// Package updater makes a backend hold the records that DNSRecords ask for. It decides whose a record is, gathers
// concurrent requests for a zone into one write, and sees to it that a bad request fails alone.
package updater

import (
	"context"
	"sync"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/batch"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/internal/spans"
)

// Updater drives one backend. Each zone has a queue of its own, so a slow zone holds up no other.
type Updater struct {
	backend backend.Backend
	lookups *batch.Queue[*lookup]

	mu    sync.Mutex
	zones map[backend.Zone]*batch.Queue[*queuedRequest]
}

type lookup struct {
	query backend.ZoneQuery
	zone  backend.Zone
}

// New returns a Updater for the backend. It needs no closing.
func New(b backend.Backend) *Updater {
	u := &Updater{backend: b, zones: map[backend.Zone]*batch.Queue[*queuedRequest]{}}
	u.lookups = newQueue(b.Traits(), u.findZones)
	return u
}

func newQueue[T any](traits backend.Traits, run func(context.Context, []*batch.Call[T]) error) *batch.Queue[T] {
	return &batch.Queue[T]{Run: run, Max: traits.MaxBatch, Patience: traits.Patience, Down: backend.Unreachable}
}

// Backend returns what the Updater drives.
func (u *Updater) Backend() backend.Backend { return u.backend }

// FindZone returns the zone that a record belongs in.
func (u *Updater) FindZone(ctx context.Context, query backend.ZoneQuery) (backend.Zone, error) {
	l := &lookup{query: query}
	ctx, end := spans.Request(ctx, "find zone", spans.Attributes{"dns.question.name": query.Name})
	err := u.lookups.Do(ctx, l)
	if end(err); err != nil {
		return backend.Zone{}, err
	}
	return l.zone, nil
}

func (u *Updater) findZones(ctx context.Context, calls []*batch.Call[*lookup]) error {
	queries := make([]backend.ZoneQuery, len(calls))
	for i, call := range calls {
		queries[i] = call.Value.query
	}
	answers, err := u.backend.FindZones(ctx, queries)
	for i, answer := range answers {
		calls[i].Value.zone = answer.Zone
		calls[i].Finish(answer.Err)
	}
	return err
}

// Outcome is what came of a request.
type Outcome struct {
	// Change is what was made, or in a dry run would be. After an error it is what may have been made, and nil
	// only if it is certain that nothing was.
	Change *backend.Change
	// Empty says that the slot held neither record nor marker.
	Empty bool
	// Found is what the slot held, after a success.
	Found backend.Content
	// Successor holds the slot, if set.
	Successor *Successor
}

// Successor is a copy of the asking DNSRecord with a higher epoch. No request changes what it holds.
type Successor struct {
	record.Holder
	// Adoptable says that the request would have taken the record from any other holder.
	Adoptable bool
}

// Ensure makes a slot hold what the request asks for, and waits until its batch is done. It writes nothing if the slot
// is as wanted, and fails with [backend.Conflict] if it is somebody else's. The outcome is valid after an error too.
func (u *Updater) Ensure(ctx context.Context, zone backend.Zone, request Request) (Outcome, error) {
	if request.Type == record.NS && request.Name == zone.Name {
		if request.removes() {
			return Outcome{}, nil
		}
		return Outcome{}, backend.Rejected.Errorf(backend.Misconfigured, "%w", record.ApexNS(zone.Name))
	}
	q := &queuedRequest{Request: request}
	// A batch's requests lie below this span of its first caller.
	ctx, end := spans.Request(ctx, "keep record", spans.Attributes{"dns.question.name": request.Name, "dns.zone": zone.Name})
	err := u.queue(zone).Do(ctx, q)
	end(err)
	return q.leave(), err
}

func (u *Updater) queue(zone backend.Zone) *batch.Queue[*queuedRequest] {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.zones[zone] == nil {
		u.zones[zone] = newQueue(u.backend.Traits(), writer{u.backend, zone}.run)
	}
	return u.zones[zone]
}
