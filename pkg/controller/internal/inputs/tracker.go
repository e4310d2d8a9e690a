package inputs

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

// SecretKind is the one kind whose changes are judged by content, since our own finalizer changes its version.
var SecretKind = corev1.SchemeGroupVersion.WithKind("Secret")

func isSecret(input actuator.Input) bool {
	return input.Kind == SecretKind && input.Name != "" && !input.Progress
}

func keyOf(input actuator.Input) types.NamespacedName {
	return types.NamespacedName{Namespace: input.Namespace, Name: input.Name}
}

// tracker knows who uses which input, and the content of the Secrets in use.
type tracker struct {
	metadata, live client.Reader

	mu        sync.Mutex
	users     index[actuator.Input]
	listeners index[address]
	secrets   map[actuator.Input]*storedSecret
}

// storedSecret has its own lock, so that the users of one Secret share one read and delay nobody else.
type storedSecret struct {
	mu      sync.Mutex
	content content
	// cached is the version that the cache had when the content was last known to be good.
	cached string
}

// content is a Secret, or the absence of one. The zero value has not been read.
type content struct {
	secret *corev1.Secret
	digest string
}

func newTracker(metadata, live client.Reader) *tracker {
	return &tracker{metadata: metadata, live: live, users: newIndex[actuator.Input](), listeners: newIndex[address](), secrets: map[actuator.Input]*storedSecret{}}
}

// track sets the inputs of an object, and forgets the Secrets that have lost their last user.
func (t *tracker) track(user types.NamespacedName, inputs []actuator.Input) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.listeners.set(user, addressesOf(inputs))
	for _, unused := range t.users.set(user, inputs) {
		delete(t.secrets, unused)
	}
}

func (t *tracker) usersOf(kind schema.GroupVersionKind, obj client.Object) (users []types.NamespacedName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, namespace := range slices.Compact([]string{obj.GetNamespace(), ""}) { // An object without one looks at all.
		add := func(a address) {
			a.kind, a.namespace = kind, namespace
			users = slices.AppendSeq(users, maps.Keys(t.listeners.usersOf[a]))
		}
		add(address{})
		add(address{name: obj.GetName()})
		for _, owner := range obj.GetOwnerReferences() {
			add(address{owner: owner.UID})
		}
		for key, value := range obj.GetLabels() {
			add(address{label: key + "=" + value})
		}
	}
	return users
}

// address is one thing that all the objects of an input have in common, so that an event finds their users by look-up.
type address struct {
	kind                   schema.GroupVersionKind
	namespace, name, label string
	owner                  types.UID
}

func addressesOf(inputs []actuator.Input) (addresses []address) {
	for _, input := range inputs {
		a := address{kind: input.Kind, namespace: input.Namespace}
		switch {
		case input.Kind.Empty():
			continue
		case input.Name != "":
			a.name = input.Name
		case input.Owner != "":
			a.owner = input.Owner
		default:
			a.label = input.Label
		}
		addresses = append(addresses, a)
	}
	return addresses
}

// fingerprint covers either the progress inputs or the others.
func (t *tracker) fingerprint(ctx context.Context, inputs []actuator.Input, progress bool) (string, error) {
	inputs = slices.DeleteFunc(slices.Clone(inputs), func(input actuator.Input) bool { return input.Progress != progress })
	if len(inputs) == 0 {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	hash := sha256.New()
	for _, input := range inputs {
		state, err := t.stateOf(ctx, input)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(hash, "%q%q%q%q", input.Kind, keyOf(input), input.Value, state)
	}
	return string(hash.Sum(nil)), nil
}

// stateOf is only ever compared for equality, since versions go back when etcd is restored from a backup.
func (t *tracker) stateOf(ctx context.Context, input actuator.Input) (string, error) {
	switch {
	case input.Kind.Empty():
		return "", nil
	case input.Name == "":
		return t.versionsOfAll(ctx, input)
	case !isSecret(input):
		return t.versionOf(ctx, input)
	}
	content, err := t.content(ctx, input)
	return content.digest, err
}

// versionOf returns "" for an object that does not exist.
func (t *tracker) versionOf(ctx context.Context, input actuator.Input) (string, error) {
	meta, err := readMetadata(ctx, t.metadata, input.Kind, keyOf(input))
	return versionFor(input, meta), client.IgnoreNotFound(err)
}

func (t *tracker) versionsOfAll(ctx context.Context, input actuator.Input) (string, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(input.Kind.GroupVersion().WithKind(input.Kind.Kind + "List"))
	if err := t.metadata.List(ctx, list, client.InNamespace(input.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return "", fmt.Errorf("listing the input kind %s: %w", input.Kind.Kind, err)
	}
	var versions []string
	for i := range list.Items {
		if item := &list.Items[i]; selects(input, item) {
			versions = append(versions, item.Name+"@"+versionFor(input, item))
		}
	}
	slices.Sort(versions)
	return strings.Join(versions, ","), nil
}

func selects(input actuator.Input, meta *metav1.PartialObjectMetadata) bool {
	key, wanted, _ := strings.Cut(input.Label, "=")
	value, labelled := meta.Labels[key]
	owned := slices.ContainsFunc(meta.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == input.Owner })
	return (input.Owner == "" || owned) && (input.Label == "" || labelled && value == wanted)
}

// versionFor needs no field for a deletion that has begun, since that raises the generation.
func versionFor(input actuator.Input, meta *metav1.PartialObjectMetadata) string {
	if input.IgnoreStatus && meta.Generation > 0 {
		return fmt.Sprint(meta.UID, " ", meta.Generation, meta.Labels)
	}
	return meta.ResourceVersion
}

// secret does not take the cache's word for it that a Secret is missing, since it may just have been made.
func (t *tracker) secret(ctx context.Context, input actuator.Input) (*corev1.Secret, error) {
	if t.storeFor(input) != nil {
		if content, err := t.content(ctx, input); content.secret != nil || err != nil {
			return content.secret, err
		}
	}
	return t.fetch(ctx, input)
}

// content asks the API server only when the cache shows a version that is neither the content's nor one that it
// has shown before, as it does while it lags behind our read.
func (t *tracker) content(ctx context.Context, input actuator.Input) (content, error) {
	stored := t.storeFor(input)
	if stored == nil {
		stored = &storedSecret{}
	}
	stored.mu.Lock()
	defer stored.mu.Unlock()
	version, err := t.versionOf(ctx, input)
	if err != nil {
		return content{}, err
	}
	if !stored.isCurrent(version) {
		secret, err := t.fetch(ctx, input)
		if client.IgnoreNotFound(err) != nil {
			return content{}, err
		}
		stored.content = contentOf(secret)
	}
	stored.cached = version
	return stored.content, nil
}

func (s *storedSecret) isCurrent(cached string) bool {
	if secret := s.content.secret; secret != nil {
		return cached == secret.ResourceVersion || cached == s.cached && cached != ""
	}
	return s.content.digest != "" && cached == s.cached
}

func contentOf(secret *corev1.Secret) content {
	if secret == nil {
		return content{digest: "absent"}
	}
	data, _ := json.Marshal(secret.Data) // It sorts the keys, and cannot fail.
	sum := sha256.Sum256(data)
	return content{secret: secret, digest: string(sum[:])}
}

// storeFor returns nil for a Secret that nobody has named as an input.
func (t *tracker) storeFor(input actuator.Input) *storedSecret {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.secrets[input] == nil && t.users.usersOf[input] != nil {
		t.secrets[input] = &storedSecret{}
	}
	return t.secrets[input]
}

func (t *tracker) fetch(ctx context.Context, input actuator.Input) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	if err := t.live.Get(ctx, keyOf(input), secret); err != nil {
		return nil, err
	}
	secret.ManagedFields = nil
	return secret, nil
}

func readMetadata(ctx context.Context, reader client.Reader, kind schema.GroupVersionKind, key types.NamespacedName) (*metav1.PartialObjectMetadata, error) {
	meta := &metav1.PartialObjectMetadata{}
	meta.SetGroupVersionKind(kind)
	err := reader.Get(ctx, key, meta)
	meta.SetGroupVersionKind(kind)
	return meta, err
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
