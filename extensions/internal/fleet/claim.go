package fleet

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// Ownership is stored on each copy, and says which hub holds it and since when. The hub's name alone would not do: a
// hub that is rebuilt keeps its name, while the old one may still run. Copies made by the first release have none.
type Ownership struct {
	// Source is the source's namespace and name. If somebody duplicates a copy under another name, the duplicate has
	// these marks too, and this field tells that it is not ours.
	Source string `json:"source,omitempty"`
	// Holder is the UID of the hub's Seed, or for a Secret that of the hub's Namespace.
	Holder types.UID `json:"holder,omitempty"`
	// Epoch is the time, in Unix milliseconds, at which the holder's Seed was created or restored. Of two hubs, the one
	// with the higher epoch is the successor.
	Epoch int64 `json:"epoch,omitempty"`
	// Adopting says that the source has trellis.dev/adopt=true.
	Adopting bool `json:"adopting,omitempty"`
}

// MarkOf returns the name of the hub that keeps a copy, and the copy's ownership. Both are zero for an object that is
// no copy.
func MarkOf(obj metav1.Object) (hub string, owner Ownership) {
	if hub = CopiedFrom(obj); hub != "" {
		owner = keysOf(obj).Ownership
	}
	if owner.Source != "" && owner.Source != keyOf(obj) {
		return "", Ownership{}
	}
	return hub, owner
}

func keyOf(obj metav1.Object) string { return obj.GetNamespace() + "/" + obj.GetName() }

// Claim is a hub's right to the copies on one seed.
type Claim struct {
	// hubs are the hub's name, and then those of the hubs that the Seed came from.
	hubs   []string
	holder types.UID
	// A copy that this holder has written for this Seed has an epoch of since or later.
	epoch, since int64
}

// NewClaim returns the claim of a hub, whose present name comes first in hubs. The state may be zero, as it is where
// secretsync runs without seedsync; the epoch then comes from the Seed's creation time.
func NewClaim(seed *v1alpha1.Seed, state State, holder types.UID, hubs ...string) Claim {
	c := Claim{hubs: hubs, holder: holder, epoch: actuator.EpochOf(seed, state.Epoch).Number}
	c.since = c.epoch
	// An epoch that is not stored varies within the second of the Seed's creation.
	if created := seed.CreationTimestamp.UnixMilli(); created <= c.epoch && c.epoch < created+1000 {
		c.since = created
	}
	return c
}

// yieldsTo reports whether a copy belongs to a successor of this hub. At equal epochs, the hub that has the copy keeps
// it.
func (c Claim) yieldsTo(owner Ownership) bool {
	return owner.Holder != c.holder && owner.Epoch >= c.epoch
}

// Covers reports whether a copy is the hub's own, or that of a hub that it succeeds.
func (c Claim) Covers(hub string, owner Ownership) bool {
	return hub != "" && slices.Contains(c.hubs, hub) && !c.yieldsTo(owner)
}

// Made reports whether this very hub has written the copy, which proves that it has had the source.
func (c Claim) Made(owner Ownership) bool { return owner.Holder == c.holder && owner.Epoch >= c.since }

// MayReplace is [MayReplace], but refuses a successor's copy unless the source has the adopt annotation. That
// annotation stays on a source and goes along in a move, so the successor's source may have it too. Then it does not
// count, or the two hubs would overwrite each other in turn.
func (c Claim) MayReplace(source metav1.Object, hub string, owner Ownership) error {
	if !c.yieldsTo(owner) || adopts(source) && !owner.Adopting {
		return MayReplace(source, hub, c.hubs...)
	}
	cure := fmt.Sprintf("annotate the source with %s=true", operation.AnnotationAdopt)
	if owner.Adopting {
		cure += ", and take that annotation off the successor's source, or " + annotationCopiedKeys + " off the copy"
	}
	return fmt.Errorf("%w: the object named %s there is a copy from the hub %.100q, a successor, whose Seed was created or restored after this one "+
		"(epoch %s, against %s), so this hub neither changes nor deletes it; if that is wrong, as when a clock was fast, overwrite the copy: %s",
		ErrConflict, source.GetName(), hub, timeOf(owner.Epoch), timeOf(c.epoch), cure)
}

// Mirror is [Mirror], and also records this hub as the holder. When it takes a copy over, it writes an epoch above the
// last holder's, so that this one then yields.
func (c Claim) Mirror(target, source metav1.Object, manager string) {
	_, last := MarkOf(target)
	owner := Ownership{Source: keyOf(source), Holder: c.holder, Epoch: last.Epoch, Adopting: adopts(source)}
	if !c.Made(last) {
		owner.Epoch = max(c.epoch, last.Epoch+1)
	}
	mirror(target, source, c.hubs[0], manager, owner)
}

func adopts(source metav1.Object) bool {
	adopt, _ := operation.Switch(source, operation.AnnotationAdopt) // MayReplace reports a value that cannot be read.
	return adopt
}

func timeOf(epoch int64) string { return time.UnixMilli(epoch).UTC().Format(time.RFC3339Nano) }
