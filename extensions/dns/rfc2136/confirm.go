package rfc2136

import (
	"context"
	"errors"
	"slices"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/batch"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// confirm reads an accepted update back. If the server has dropped some changes, it returns an outcome for each.
func (s *server) confirm(ctx context.Context, zone backend.Zone, changes []backend.Change) error {
	outcomes := make(batch.Outcomes, len(changes))
	if err := s.confirmValues(ctx, zone, changes, outcomes); err != nil {
		return err
	}
	if err := s.confirmDetails(ctx, zone, changes, outcomes); err != nil {
		return err
	}
	if errors.Join(outcomes...) == nil {
		return nil
	}
	return outcomes
}

// confirmValues takes one message if all is well, and otherwise halves the batch.
func (s *server) confirmValues(ctx context.Context, zone backend.Zone, changes []backend.Change, outcomes []error) error {
	made := check(zone)
	for _, change := range changes {
		for _, e := range editsOf(change) {
			if !e.kept {
				e.to.require(made)
			}
		}
	}
	held, err := s.holds(ctx, made)
	if err != nil || held[0] {
		return err
	}
	if len(changes) == 1 {
		outcomes[0] = s.takeBack(ctx, zone, changes[0])
		return nil
	}
	half := len(changes) / 2
	if err := s.confirmValues(ctx, zone, changes[:half], outcomes[:half]); err != nil {
		return err
	}
	return s.confirmValues(ctx, zone, changes[half:], outcomes[half:])
}

// confirmDetails queries the changes that no prerequisite can see: of the TTL alone, and on PowerDNS of letter case.
func (s *server) confirmDetails(ctx context.Context, zone backend.Zone, changes []backend.Change, outcomes []error) error {
	var indexes []int
	var slots []backend.Slot
	for i, change := range changes {
		if outcomes[i] != nil || len(change.Sets) == 0 || len(change.Old.Sets) == 0 {
			continue
		}
		if e := recordEdit(change); !e.kept && (e.to.hasTwins() || slices.Equal(e.from.folded(), e.to.folded())) {
			indexes, slots = append(indexes, i), append(slots, change.Slot)
		}
	}
	contents, err := s.Read(ctx, zone, slots)
	for n, content := range contents {
		if change := changes[indexes[n]]; len(content.Sets) == 0 || !content.Sets[0].Equal(change.Sets[0]) {
			outcomes[indexes[n]] = s.dropped(change)
		}
	}
	return err
}

// takeBack undoes the part of a change that the server has made, so that no name stays empty and no record
// loses or lacks its marker. It returns the change's error.
func (s *server) takeBack(ctx context.Context, zone backend.Zone, change backend.Change) error {
	undo := check(zone)
	var restore []rrset
	for _, e := range editsOf(change) {
		states := []rrset{e.from, e.to, e.to.empty()}
		held, err := s.holds(ctx, check(zone, states[0]), check(zone, states[1]), check(zone, states[2]))
		if err != nil {
			return err
		}
		now := slices.Index(held, true)
		if now < 0 || e.kept && now > 0 {
			return backend.Failed.Errorf(backend.Unavailable, "someone else changed %s on DNS server %s right after this update; this is retried", change.Name, s.address)
		}
		states[now].require(undo)
		// A record that was to go stays gone.
		if now > 0 && !e.from.unreadable && (len(change.Sets) > 0 || e.from.name != change.Name) {
			restore = append(restore, e.from)
		}
	}
	for _, set := range slices.Backward(restore) {
		set.write(undo)
	}
	if len(restore) > 0 {
		if _, err := s.update(ctx, undo); err != nil {
			return errors.Join(s.dropped(change), err)
		}
	}
	return s.dropped(change)
}

func (s *server) dropped(change backend.Change) error {
	if change.Type == record.CNAME && len(change.Displaced) > 0 {
		return backend.Failed.Errorf(backend.Misconfigured, "DNS server %s accepted CNAME %s but does not hold it; "+
			"the name may have a record of a rare type, or the server's update policy skips CNAMEs: see its log", s.address, change.Name)
	}
	return backend.Failed.Errorf(backend.Unauthorized, "DNS server %s accepted the update of %s but did not make all of it; "+
		"an update policy can skip records without an error, as PowerDNS's does in Lua: %s", s.address, change.Name, grant(change))
}

// mayBeMade takes off an error's promise that nothing was written, for what fails after the update.
func mayBeMade(err error) error {
	if errors.Is(err, backend.ErrNotSent) || errors.Is(err, backend.NoZone) {
		return backend.Failed.Errorf(backend.Unavailable, "the update cannot be read back: %s", err.Error())
	}
	return err
}
