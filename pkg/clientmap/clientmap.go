// Package clientmap keeps one client for each remote cluster, made from a tenant's kubeconfig Secret.
//
// A kubeconfig is validated before use: it may run no program, read no file and impersonate nobody. Its client
// refuses link-local addresses, follows no redirect and gives every request a deadline. It refuses a reply of
// more than 64 MiB; see also [Options.LimitValues]. Making a client sends nothing, and
// no lock is held while a cluster is asked, so one that hangs delays no other.
package clientmap

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// SecretKey is the key of a Secret that holds the kubeconfig.
const SecretKey = "kubeconfig"

type digest = [sha256.Size]byte

// Map holds the clients that are in use. Users of equal kubeconfigs share one. It is safe for concurrent use.
// A user is known by namespace and name alone, so give each kind of object a Map of its own.
type Map struct {
	opts Options

	mu      sync.Mutex
	entries map[digest]*entry
	users   map[client.ObjectKey]*entry
}

type entry struct {
	digest digest
	remote *Remote
	users  int
}

// New returns an empty Map.
func New(opts Options) *Map {
	return &Map{opts: opts.withDefaults(), entries: map[digest]*entry{}, users: map[client.ObjectKey]*entry{}}
}

// For is [Map.Get] for an actuator, during a call. It reads the Secret with [actuator.Secret], and the object is
// released when it is gone or no longer served. Migrate should call [Map.Release], since the object stays.
// The cluster's address becomes the call's backend, so an error may be that of [actuator.UseBackend].
func (m *Map) For(ctx context.Context, obj client.Object, ref corev1.SecretReference) (*Remote, error) {
	return m.during(ctx, obj, ref, m.Get)
}

// ForKey is [Map.For] for a kind with the field secretRef.key; see [Map.GetKey].
func (m *Map) ForKey(ctx context.Context, obj client.Object, ref corev1.SecretReference, key string) (*Remote, error) {
	return m.during(ctx, obj, ref, func(user client.ObjectKey, secret *corev1.Secret) (*Remote, error) {
		return m.GetKey(user, secret, key)
	})
}

// ForSecret is [Map.For] for a Secret that the call has read itself, and a user of any name.
func (m *Map) ForSecret(ctx context.Context, user client.ObjectKey, secret *corev1.Secret) (*Remote, error) {
	return m.lend(ctx, user, secret, m.Get)
}

type getter func(user client.ObjectKey, secret *corev1.Secret) (*Remote, error)

func (m *Map) during(ctx context.Context, obj client.Object, ref corev1.SecretReference, get getter) (*Remote, error) {
	user := client.ObjectKeyFromObject(obj)
	secret, err := actuator.Secret(ctx, ref)
	if err != nil {
		m.Release(user)
		return nil, err
	}
	return m.lend(ctx, user, secret, get)
}

func (m *Map) lend(ctx context.Context, user client.ObjectKey, secret *corev1.Secret, get getter) (*Remote, error) {
	actuator.OnForget(ctx, m, func() { m.Release(user) })
	remote, err := get(user, secret)
	if err == nil {
		err = actuator.UseBackend(ctx, remote.config.Host)
	}
	if err != nil {
		return nil, err
	}
	if writes.InPlan(ctx) {
		return remote.forPlan(m.opts)
	}
	return remote, nil
}

// Get returns the cluster that the Secret's kubeconfig describes, and releases any other that the user had.
// It sends nothing. An error names the field and the cure, quotes no credential, and has the code
// ERR_CONFIGURATION_PROBLEM.
func (m *Map) Get(user client.ObjectKey, secret *corev1.Secret) (*Remote, error) {
	return m.get(user, secret, SecretKey)
}

// GetKey is [Map.Get] for a kind with the field secretRef.key, whose value it takes. Empty means [SecretKey].
func (m *Map) GetKey(user client.ObjectKey, secret *corev1.Secret, key string) (*Remote, error) {
	key = cmp.Or(key, SecretKey)
	remote, err := m.get(user, secret, key)
	if _, found := secret.Data[key]; found || len(secret.Data) == 0 {
		return remote, err
	}
	for _, other := range slices.Sorted(maps.Keys(secret.Data)) {
		if file, loadErr := load(secret.Data[other]); loadErr == nil && len(file.Clusters) > 0 {
			return nil, fmt.Errorf("%w, or set secretRef.key to %q", err, other)
		}
	}
	return nil, fmt.Errorf("%w, or name its key in secretRef.key", err)
}

func (m *Map) get(user client.ObjectKey, secret *corev1.Secret, key string) (*Remote, error) {
	kubeconfig, found := secret.Data[key]
	sum := sha256.Sum256(kubeconfig)
	if remote := m.use(user, sum, nil); remote != nil {
		return remote, nil
	}
	if !found {
		return nil, misconfigured(fmt.Errorf("the Secret %s has no key %q, only %q; store the kubeconfig under that key",
			secret.Name, key, slices.Sorted(maps.Keys(secret.Data))))
	}
	remote, err := newRemote(kubeconfig, m.opts)
	if err != nil {
		return nil, misconfigured(fmt.Errorf("the kubeconfig in Secret %s cannot be used: %w", secret.Name, err))
	}
	return m.use(user, sum, remote), nil
}

// Release ends a user's use of its cluster. The last user's release closes the connections and fails further calls.
func (m *Map) Release(user client.ObjectKey) {
	m.use(user, digest{}, nil)
}

// Close releases every user.
func (m *Map) Close() {
	m.mu.Lock()
	users := slices.Collect(maps.Keys(m.users))
	m.mu.Unlock()
	for _, user := range users {
		m.Release(user)
	}
}

// Start closes the Map when the context ends. It lets a manager's Add take the Map.
func (m *Map) Start(ctx context.Context) error {
	<-ctx.Done()
	m.Close()
	return nil
}

// use moves a user from the client that it had to the one for the kubeconfig with this digest, and returns that client.
// If there is no such client yet, fresh becomes it. If fresh is nil too, the user is left without a client.
func (m *Map) use(user client.ObjectKey, sum digest, fresh *Remote) *Remote {
	m.mu.Lock()
	defer m.mu.Unlock()
	previous, next := m.users[user], m.entries[sum]
	if next == nil && fresh != nil {
		next = &entry{digest: sum, remote: fresh}
		m.entries[sum] = next
	}
	if previous != nil && previous != next {
		m.leave(user, previous)
	}
	if next == nil {
		return nil
	}
	if previous != next {
		m.users[user] = next
		next.users++
	}
	return next.remote
}

func (m *Map) leave(user client.ObjectKey, e *entry) {
	delete(m.users, user)
	if e.users--; e.users == 0 {
		delete(m.entries, e.digest)
		e.remote.close()
		time.AfterFunc(m.opts.Timeout, func() { m.dropSeries(e.remote.config.Host) }) // By then its last request is counted.
	}
}

func misconfigured(err error) error {
	return actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
}
