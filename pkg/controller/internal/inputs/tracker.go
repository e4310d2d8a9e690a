// Package inputs follows what actuators read besides their objects: who uses what, whether it has changed, and
// the content of the Secrets in use.
package inputs

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

// SecretKind is the one kind whose changes are judged by content, since our own finalizer changes its version.
var SecretKind = corev1.SchemeGroupVersion.WithKind("Secret")

// IsSecret reports whether the input is one Secret.
func IsSecret(input actuator.Input) bool {
	return input.Kind == SecretKind && input.Name != ""
}

// KeyOf returns the namespace and name of an input.
func KeyOf(input actuator.Input) types.NamespacedName {
	return types.NamespacedName{Namespace: input.Namespace, Name: input.Name}
}

// Tracker knows the inputs of every object. It is safe for concurrent use.
type Tracker struct {
	// metadata reads PartialObjectMetadata from a cache.
	metadata client.Reader
	live     client.Reader

	mu      sync.Mutex
	users   index[actuator.Input]
	secrets map[actuator.Input]*storedSecret
}

// NewTracker returns a Tracker that learns of changes from metadata, and reads Secrets from live.
func NewTracker(metadata, live client.Reader) *Tracker {
	return &Tracker{metadata: metadata, live: live, users: newIndex[actuator.Input](), secrets: map[actuator.Input]*storedSecret{}}
}

// Track sets the inputs of an object, and forgets the Secrets that have lost their last user.
func (t *Tracker) Track(user types.NamespacedName, inputs []actuator.Input) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, unused := range t.users.set(user, inputs) {
		delete(t.secrets, unused)
	}
}

// Users returns the objects that have the given one among their inputs.
func (t *Tracker) Users(kind schema.GroupVersionKind, key types.NamespacedName) []types.NamespacedName {
	t.mu.Lock()
	defer t.mu.Unlock()
	byName := t.users.usersOf[actuator.Input{Kind: kind, Namespace: key.Namespace, Name: key.Name}]
	byKind := t.users.usersOf[actuator.Input{Kind: kind, Namespace: key.Namespace}]
	return append(byName.UnsortedList(), byKind.UnsortedList()...)
}

// index maps users to what they use, and back.
type index[K comparable] struct {
	usedBy  map[types.NamespacedName][]K
	usersOf map[K]sets.Set[types.NamespacedName]
}

func newIndex[K comparable]() index[K] {
	return index[K]{usedBy: map[types.NamespacedName][]K{}, usersOf: map[K]sets.Set[types.NamespacedName]{}}
}

// set replaces what a user uses, and returns what nobody uses any longer.
func (x index[K]) set(user types.NamespacedName, used []K) (unused []K) {
	for _, key := range used {
		if x.usersOf[key] == nil {
			x.usersOf[key] = sets.New[types.NamespacedName]()
		}
		x.usersOf[key].Insert(user)
	}
	for _, key := range x.usedBy[user] {
		if !slices.Contains(used, key) && x.usersOf[key].Delete(user).Len() == 0 {
			delete(x.usersOf, key)
			unused = append(unused, key)
		}
	}
	x.usedBy[user] = used
	if len(used) == 0 {
		delete(x.usedBy, user)
	}
	return unused
}

// versionOf returns an object's resourceVersion, or "" if it does not exist.
func versionOf(ctx context.Context, reader client.Reader, input actuator.Input) (string, error) {
	meta, err := readMetadata(ctx, reader, input.Kind, KeyOf(input))
	return meta.ResourceVersion, client.IgnoreNotFound(err)
}
