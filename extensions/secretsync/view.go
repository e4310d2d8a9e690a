package secretsync

import (
	"maps"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// remoteSecret is all that is kept in memory of a Secret on a seed.
type remoteSecret struct {
	uid         types.UID
	version     string
	copiedFrom  string
	owner       fleet.Ownership
	terminating bool
	// policy has the annotation with the deletion policy, if the Secret has.
	policy map[string]string
	// matches is the version of the source that this version is known to be a true copy of.
	matches string
}

func remoteSecretOf(secret metav1.Object) remoteSecret {
	hub, owner := fleet.MarkOf(secret)
	return remoteSecret{
		uid: secret.GetUID(), version: secret.GetResourceVersion(),
		copiedFrom: hub, owner: owner, terminating: secret.GetDeletionTimestamp() != nil,
		policy: only(secret, operation.AnnotationDeletionPolicy),
	}
}

// match pairs a version of a source with the version of the copy that was found or made equal to it.
type match struct {
	source, copied string
}

// view is what is known of the namespace on a seed.
type view struct {
	mu sync.Mutex
	// onSeed is nil while there is nothing to do: the seed is unreachable, or it is the hub.
	onSeed  map[string]remoteSecret
	matches map[string]match
	failing sets.Set[string]
	// held names the sources that the hub has had since the view was made, and whose copies may still stand.
	held sets.Set[string]
	// spared names the copies that have been reported for their missing source.
	spared sets.Set[string]
}

func newView() *view {
	return &view{matches: map[string]match{}, failing: sets.New[string](), held: sets.New[string](), spared: sets.New[string]()}
}

// look returns the zero value for a free name, and false while the view is suspended.
func (v *view) look(name string) (remoteSecret, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	found := v.onSeed[name]
	if known := v.matches[name]; known.copied == found.version {
		found.matches = known.source
	}
	return found, v.onSeed != nil
}

func (v *view) replace(onSeed map[string]remoteSecret) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.onSeed = onSeed
	maps.DeleteFunc(v.matches, func(name string, _ match) bool { return onSeed[name].uid == "" })
}

func (v *view) suspend() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.onSeed = nil
}

func (v *view) set(name string, r remoteSecret) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.onSeed != nil {
		v.onSeed[name] = r
	}
}

func (v *view) remove(name string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.onSeed, name)
	delete(v.matches, name)
	v.spared.Delete(name)
}

// noteSource notes whether the hub has a source of this name now. It reports whether the hub has had one at any time
// since the target started, and forgets that when both source and copy have gone.
func (v *view) noteSource(name string, present bool) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if present {
		v.held.Insert(name)
	} else if v.onSeed != nil && v.onSeed[name].uid == "" {
		v.held.Delete(name)
	}
	return v.held.Has(name)
}

// noteSpared notes that a copy stays without a source, and reports whether this is the first time.
func (v *view) noteSpared(name string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	defer v.spared.Insert(name)
	return !v.spared.Has(name)
}

func (v *view) noteMatch(source, copied metav1.Object) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.matches[source.GetName()] = match{source: source.GetResourceVersion(), copied: copied.GetResourceVersion()}
}

// noteOutcome notes whether a Secret's last try failed, and calls count with the number of those that did.
func (v *view) noteOutcome(name string, err error, count func(int)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.failing.Delete(name); err != nil {
		v.failing.Insert(name)
	}
	count(v.failing.Len())
}
