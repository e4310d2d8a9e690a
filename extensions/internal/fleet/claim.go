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

// Stamp tells apart hubs that share a name. The first release's copies have none.
type Stamp struct {
	// Source is the source's namespace and name. An object that has another's is a duplicate, and no copy.
	Source string `json:"source,omitempty"`
	// Holder is the UID of the hub's Seed, or for a Secret that of the hub's Namespace.
	Holder types.UID `json:"holder,omitempty"`
	Epoch  int64     `json:"epoch,omitempty"`
	// Adopting says that the source has trellis.dev/adopt=true.
	Adopting bool `json:"adopting,omitempty"`
}

// MarkOf returns the hub that keeps a copy, and its stamp. Both are zero for an object that is no copy.
func MarkOf(obj metav1.Object) (hub string, stamp Stamp) {
	if hub = CopiedFrom(obj); hub != "" {
		stamp = keysOf(obj).Stamp
	}
	if stamp.Source != "" && stamp.Source != keyOf(obj) {
		return "", Stamp{}
	}
	return hub, stamp
}

func keyOf(obj metav1.Object) string { return obj.GetNamespace() + "/" + obj.GetName() }

// Claim is a hub's right to the copies on one seed.
type Claim struct {
	// hubs are the hub's name, and then those of the hubs that the Seed came from.
	hubs   []string
	holder types.UID
	// The holder's own stamps for this Seed have an epoch from since on.
	epoch, since int64
}

// NewClaim works without the state that seedsync keeps, too.
func NewClaim(seed *v1alpha1.Seed, state State, holder types.UID, hubs ...string) Claim {
	c := Claim{hubs: hubs, holder: holder, epoch: actuator.EpochOf(seed, state.Epoch).Number}
	c.since = c.epoch
	// An epoch that is not stored varies within the second of the Seed's creation.
	if created := seed.CreationTimestamp.UnixMilli(); created <= c.epoch && c.epoch < created+1000 {
		c.since = created
	}
	return c
}

// yieldsTo reports whether a stamp is a successor's. At equal epochs the holder stays.
func (c Claim) yieldsTo(stamp Stamp) bool { return stamp.Holder != c.holder && stamp.Epoch >= c.epoch }

// Covers reports whether a copy is the hub's own, or that of a hub that it succeeds.
func (c Claim) Covers(hub string, stamp Stamp) bool {
	return hub != "" && slices.Contains(c.hubs, hub) && !c.yieldsTo(stamp)
}

// Made reports whether the hub itself has stamped a copy, and so has held its source.
func (c Claim) Made(stamp Stamp) bool { return stamp.Holder == c.holder && stamp.Epoch >= c.since }

// MayReplace is [MayReplace] that spares a successor's copy. The adopt annotation stays on a source, and goes along
// in a move, so it does not count against a successor that has it too.
func (c Claim) MayReplace(source metav1.Object, hub string, stamp Stamp) error {
	if !c.yieldsTo(stamp) || adopts(source) && !stamp.Adopting {
		return MayReplace(source, hub, c.hubs...)
	}
	cure := fmt.Sprintf("annotate the source with %s=true", operation.AnnotationAdopt)
	if stamp.Adopting {
		cure += ", and take that annotation off the successor's source, or " + annotationCopiedKeys + " off the copy"
	}
	return fmt.Errorf("%w: the object named %s there is a copy from the hub %.100q, a successor, whose Seed was created or restored after this one "+
		"(epoch %s, against %s), so this hub neither changes nor deletes it; if that is wrong, as when a clock was fast, overwrite the copy: %s",
		ErrConflict, source.GetName(), hub, timeOf(stamp.Epoch), timeOf(c.epoch), cure)
}

// Mirror is [Mirror] with the hub's stamp, whose epoch passes that of the copy's last holder.
func (c Claim) Mirror(target, source metav1.Object, manager string) {
	_, last := MarkOf(target)
	stamp := Stamp{Source: keyOf(source), Holder: c.holder, Epoch: last.Epoch, Adopting: adopts(source)}
	if !c.Made(last) {
		stamp.Epoch = max(c.epoch, last.Epoch+1)
	}
	mirror(target, source, c.hubs[0], manager, stamp)
}

func adopts(source metav1.Object) bool {
	adopt, _ := operation.Switch(source, operation.AnnotationAdopt) // MayReplace reports a value that cannot be read.
	return adopt
}

func timeOf(epoch int64) string { return time.UnixMilli(epoch).UTC().Format(time.RFC3339Nano) }
