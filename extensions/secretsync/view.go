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

// resident is all that is kept of a Secret on a seed.
type resident struct {
	uid         types.UID
	version     string
	copiedFrom  string
	stamp       fleet.Stamp
	terminating bool
	// policy has the annotation with the deletion policy, if the Secret has.
	policy map[string]string
	// matches is the version of the source that this version is known to be a true copy of.
	matches string
}

func residentOf(secret metav1.Object) resident {
	hub, stamp := fleet.MarkOf(secret)
	return resident{
		uid: secret.GetUID(), version: secret.GetResourceVersion(),
		copiedFrom: hub, stamp: stamp, terminating: secret.GetDeletionTimestamp() != nil,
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
	// residents is nil while there is nothing to do: the seed is unreachable, or it is the hub.
	residents map[string]resident
	matches   map[string]match
	failing   sets.Set[string]
	// held names the sources that the hub has had since the view was made, and whose copies may still stand.
	held sets.Set[string]
	// spared names the copies that have been reported for their missing source.
	spared sets.Set[string]
}

func newView() *view {
	return &view{matches: map[string]match{}, failing: sets.New[string](), held: sets.New[string](), spared: sets.New[string]()}
}

// look returns the zero resident for a free name, and false while the view is suspended.
func (v *view) look(name string) (resident, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	found := v.residents[name]
	if known := v.matches[name]; known.copied == found.version {
		found.matches = known.source
	}
	return found, v.residents != nil
}

func (v *view) replace(residents map[string]resident) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.residents = residents
	maps.DeleteFunc(v.matches, func(name string, _ match) bool { return residents[name].uid == "" })
}

func (v *view) suspend() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.residents = nil
}

func (v *view) set(name string, r resident) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.residents != nil {
		v.residents[name] = r
	}
}

func (v *view) remove(name string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.residents, name)
	delete(v.matches, name)
	v.spared.Delete(name)
}

// noteSource reports whether the hub has, or has had, a source of this name.
func (v *view) noteSource(name string, present bool) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if present {
		v.held.Insert(name)
	} else if v.residents != nil && v.residents[name].uid == "" {
		v.held.Delete(name)
	}
	return v.held.Has(name)
}

// noteSpared reports whether that is news.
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

// noteOutcome tells count how many Secrets are failing now.
func (v *view) noteOutcome(name string, err error, count func(int)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.failing.Delete(name); err != nil {
		v.failing.Insert(name)
	}
	count(v.failing.Len())
}
