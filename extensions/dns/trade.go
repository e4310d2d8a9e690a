package dns

import (
	"bytes"
	"context"
	"errors"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/extensions/dns/internal/updater"
	"github.com/trellis-kit/trellis/internal/dns/record"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// trade lets DNSRecords of one seed swap names. An object keeps its old record until it has the new one. So if A moves
// to B's name while B moves to A's, each would wait for ever. In a trade, A takes the record that B is leaving, and
// keeps its own old one answering until B takes that.
type trade struct {
	// leaving are the other objects' places that are in the way.
	leaving []occupied
	// awaited are this object's earlier places. They go on answering until the other objects take them.
	awaited []place
}

// occupied is a place in the state of another DNSRecord.
type occupied struct {
	place
	holder record.Holder
	peer   peer
}

// peer is another DNSRecord of this seed, as far as a trade needs to know it.
type peer struct {
	obj    *extensionsv1alpha1.DNSRecord
	epoch  actuator.Epoch
	places []place
	// wants has no zone, which only that object's credentials could tell.
	wants place
}

// peers are all the other DNSRecords of this seed.
type peers []extensionsv1alpha1.DNSRecord

// isRefusal reports whether a write failed for what is in the zone.
func isRefusal(err error) bool {
	return errors.Is(err, backend.Conflict) || errors.Is(err, backend.Rejected) && slices.Contains(actuator.Codes(err), backend.Misconfigured)
}

// findTrade reports whether the wanted place may be taken from the objects that hold it. Each must be moving away, and
// either have its new record already or be waiting, perhaps through others, for one of this object's places.
func (p *pass) findTrade(ctx context.Context, wanted place) (t trade, agreed bool) {
	earlier := slices.DeleteFunc(slices.Clone(p.state.Places), wanted.is)
	if len(earlier) == 0 {
		return trade{}, false
	}
	others := p.others(ctx)
	for _, held := range others.inTheWayOf(wanted) {
		if held.Zone.ID != wanted.Zone.ID {
			continue
		}
		if !held.isLeft() || !held.peer.hasArrived() && !others.waitsFor(held.peer, earlier, map[*extensionsv1alpha1.DNSRecord]bool{}) {
			return trade{}, false
		}
		other := held.peer.obj
		held.holder = record.Holder{Seed: p.holder.Seed, Namespace: other.Namespace, Name: other.Name, Epoch: actuator.EpochOf(other, held.peer.epoch).Number}
		t.leaving = append(t.leaving, held)
	}
	t.awaited = slices.DeleteFunc(earlier, func(old place) bool { return !others.wanting(old, peer.isOnTheWay) })
	return t, len(t.leaving) > 0
}

// cede is for running without markers. It forgets this object's earlier places that another object now wants, since
// removing our old record there could remove that object's new one.
func (p *pass) cede(ctx context.Context, current place) {
	if len(p.state.Places) == 1 {
		return
	}
	others := p.others(ctx)
	p.state.Places = slices.DeleteFunc(p.state.Places, func(old place) bool {
		return !old.is(current) && others.wanting(old, func(other peer) bool {
			return other.wants.Type == old.Type && slices.ContainsFunc(other.places, func(at place) bool { return at.Zone.ID == old.Zone.ID })
		})
	})
}

// others returns nothing if the objects cannot be listed, which leaves a conflict as it is.
func (p *pass) others(ctx context.Context) peers {
	var list extensionsv1alpha1.DNSRecordList
	if reader := actuator.Client(ctx); reader == nil || reader.List(ctx, &list, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	return slices.DeleteFunc(list.Items, func(obj extensionsv1alpha1.DNSRecord) bool {
		return obj.Namespace == p.obj.Namespace && obj.Name == p.obj.Name
	})
}

// add lets a request take what the others are leaving. Their markers must still name them.
func (t trade) add(request updater.Request) updater.Request {
	request.From = func(holder record.Holder) bool {
		return slices.ContainsFunc(t.leaving, func(held occupied) bool { return held.holder.Continues(holder) })
	}
	for _, held := range t.leaving {
		if held.Type != request.Type {
			slot := backend.Slot{Name: held.Name, Type: held.Type, MarkerName: record.MarkerName(held.Name, held.Type)}
			request.Displaces = append(request.Displaces, updater.Request{Slot: slot, Claim: updater.Claim{Holder: held.holder}})
		}
	}
	return request
}

func peerOf(obj *extensionsv1alpha1.DNSRecord) peer {
	known, _ := stateOf(obj) // With a state or spec that cannot be read, it takes no part.
	name, recordType, _ := record.Identity(obj.Spec)
	return peer{obj: obj, epoch: known.Epoch, places: known.Places, wants: place{Provider: obj.Spec.Type, Name: name, Type: recordType}}
}

// hasTried is false for a changed spec that nobody has asked to be applied yet.
func (o peer) hasTried() bool { return o.obj.Status.ObservedGeneration == o.obj.Generation }

func (o peer) hasArrived() bool {
	return slices.ContainsFunc(o.places, func(at place) bool { return at.Written != "" && at.Type == o.wants.Type && at.blocks(o.wants) })
}

func (o peer) isOnTheWay() bool { return len(o.places) > 0 && !o.hasArrived() }

// isLeft reports whether the peer is moving away from this place.
func (t occupied) isLeft() bool {
	return t.peer.hasTried() && (t.Type != t.peer.wants.Type || !t.blocks(t.peer.wants))
}

// blocks reports whether a record here keeps out one that is wanted there, if both are in one zone.
func (p place) blocks(wanted place) bool {
	wanted.Zone = p.Zone
	return p.is(wanted) || p.displaces(wanted)
}

func (m peers) inTheWayOf(wanted place) []occupied {
	var found []occupied
	for i := range m {
		if state := m[i].Status.State; state == nil || !bytes.Contains(state.Raw, []byte(`"`+wanted.Name+`"`)) {
			continue // This spares decoding nearly all of them.
		}
		other := peerOf(&m[i])
		for _, at := range other.places {
			if at.Written != "" && at.blocks(wanted) {
				found = append(found, occupied{place: at, peer: other})
			}
		}
	}
	return found
}

// waitsFor reports whether a peer needs one of the places, or waits for a peer that does.
func (m peers) waitsFor(o peer, places []place, seen map[*extensionsv1alpha1.DNSRecord]bool) bool {
	if seen[o.obj] {
		return false
	}
	seen[o.obj] = true
	return slices.ContainsFunc(places, func(at place) bool { return at.blocks(o.wants) }) ||
		slices.ContainsFunc(m.inTheWayOf(o.wants), func(held occupied) bool { return held.isLeft() && m.waitsFor(held.peer, places, seen) })
}

// wanting reports whether a peer that passes the test needs the place.
func (m peers) wanting(at place, test func(peer) bool) bool {
	for i := range m {
		if name, _ := record.Name(m[i].Spec.Name); name != at.Name {
			continue
		}
		if other := peerOf(&m[i]); at.blocks(other.wants) && test(other) {
			return true
		}
	}
	return false
}
