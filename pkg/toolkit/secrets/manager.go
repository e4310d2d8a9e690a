// Package secrets keeps CAs and certificates in Secrets, under the names and labels that Gardener's secrets manager
// uses. So either library takes over what the other made, and gardenlet carries a persisted CA to another seed.
//
// Make a [Manager] for each pass. Ask it for every CA and certificate that should exist, put them to use, and call
// [Manager.CleanUp] last. Delete calls CleanUp alone. Migrate calls nothing: a CA that is removed before gardenlet has
// saved it comes back as another one.
//
// A key takes up to a second to make. Under package actuatortest keys are short and quick, and a test that calls an
// actuator directly gets the same from [WithQuickKeys].
package secrets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/scope"
)

// Options configure a [Manager].
type Options struct {
	// Identity is required. It marks the manager's Secrets, so each controller needs its own, and must keep it.
	Identity string
	// Namespace holds the Secrets. Default: that of the Cluster.
	Namespace string
	// Cluster ties the CAs to the rotation of its shoot's CAs.
	Cluster *cluster.Cluster
	// Rotation does so in place of a Cluster. It is a Garden's status.credentials.rotation.certificateAuthorities.
	Rotation *gardencorev1beta1.CARotation
	// Client must not read Secrets from a cache. Default: the call's.
	Client client.Client
	// Clock dates certificates and decides when they are due. Default: the real one.
	Clock clock.PassiveClock
}

// Manager serves one pass over the Secrets of an identity, which it lists once, when it is first used.
// It is safe for concurrent use. Managers in several processes that ask for the same things agree on the same Secrets.
type Manager struct {
	opts Options

	mu sync.Mutex
	// stored has the identity's Secrets by name. It is nil until they are listed.
	stored map[string]*corev1.Secret
	// asked has the checksum of each CA and certificate of this pass, and wanted the names of their Secrets.
	asked  map[string]string
	wanted map[string]bool
	// failure is that of any request. After one, wanted may lack something that is in use.
	failure error
}

// New returns a Manager. It reads and writes nothing.
func New(opts Options) *Manager {
	if opts.Namespace == "" {
		opts.Namespace = opts.Cluster.ObjectMeta().Name
	}
	if opts.Clock == nil {
		opts.Clock = clock.RealClock{}
	}
	return &Manager{opts: opts, asked: map[string]string{}, wanted: map[string]bool{}}
}

// CleanUp deletes the identity's Secrets that this pass has not asked for. Call it when nothing needs them any more,
// such as after the pods have been replaced. It deletes nothing after a request has failed.
func (m *Manager) CleanUp(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failure != nil {
		return fmt.Errorf("no Secret was cleaned up, since a request failed: %w", m.failure)
	}
	if err := m.load(ctx); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(m.stored)) {
		if m.wanted[name] {
			continue
		}
		if err := m.client(ctx).Delete(ctx, m.stored[name]); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the unused Secret %s/%s: %w", m.opts.Namespace, name, err)
		}
		delete(m.stored, name)
	}
	return nil
}

// Newest returns the latest Secret of a CA or certificate, for a process that uses what another one keeps. A CA's
// bundle goes by the name NAME-bundle. Newest reads afresh each time, writes nothing and does not count as asking.
// If there is none, the error is the API's NotFound.
func (m *Manager) Newest(ctx context.Context, name string) (*corev1.Secret, error) {
	stored, err := m.list(ctx)
	if err != nil {
		return nil, err
	}
	if versions := versionsOf(name, stored); len(versions) > 0 {
		return versions[0], nil
	}
	return nil, apierrors.NewNotFound(corev1.Resource("secrets"), name)
}

// request runs one request under the lock, and remembers its failure.
func request[T any](ctx context.Context, m *Manager, what string, serve func() (*T, error)) (result *T, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err = m.load(ctx); err == nil {
		result, err = serve()
	}
	if err != nil {
		m.failure = fmt.Errorf("%s: %w", what, err)
		return nil, m.failure
	}
	return result, nil
}

func (m *Manager) client(ctx context.Context) client.Client {
	if m.opts.Client != nil {
		return m.opts.Client
	}
	return actuator.Client(ctx)
}

func (m *Manager) load(ctx context.Context) (err error) {
	if m.stored == nil {
		m.stored, err = m.list(ctx)
	}
	return err
}

func (m *Manager) list(ctx context.Context) (map[string]*corev1.Secret, error) {
	switch {
	case m.opts.Identity == "" || len(validation.IsValidLabelValue(m.opts.Identity)) > 0:
		return nil, fmt.Errorf("secrets.Options.Identity is %q; set it to a label value of at most 63 characters, such as extension-NAME", m.opts.Identity)
	case m.opts.Namespace == "":
		return nil, errors.New("secrets.Options has no Namespace and no Cluster; set Namespace")
	}
	if _, err := scope.Client(ctx); m.opts.Client == nil && err != nil {
		return nil, fmt.Errorf("%w, or set secrets.Options.Client", err)
	}
	list := &corev1.SecretList{}
	mine := client.MatchingLabels{labelManagedBy: managedBy, labelIdentity: m.opts.Identity}
	if err := m.client(ctx).List(ctx, list, client.InNamespace(m.opts.Namespace), mine); err != nil {
		return nil, fmt.Errorf("listing the Secrets in namespace %s: %w", m.opts.Namespace, err)
	}
	stored := map[string]*corev1.Secret{}
	for i := range list.Items {
		stored[list.Items[i].Name] = &list.Items[i]
	}
	return stored, nil
}

// claim refuses a second, different CA or certificate of the same name in one pass. Secrets are grouped by that name,
// so each would be taken for an older version of the other.
func (m *Manager) claim(r record) error {
	if sum, asked := m.asked[r.name]; asked && sum != r.config+r.signer {
		return errors.New("this pass has asked for something else of that name; give each CA and certificate its own")
	}
	m.asked[r.name] = r.config + r.signer
	return nil
}

// obtain returns the Secret of that name. If there is none, it is made of the data that issue returns.
func (m *Manager) obtain(ctx context.Context, name string, r record, issue func() (map[string][]byte, error)) (*corev1.Secret, error) {
	if secret := m.stored[name]; secret != nil {
		return secret, nil
	}
	data, err := issue()
	if err != nil {
		return nil, err
	}
	secret := &corev1.Secret{Type: corev1.SecretTypeOpaque, Immutable: new(true), Data: data}
	if data[corev1.TLSCertKey] != nil {
		secret.Type = corev1.SecretTypeTLS
	}
	secret.Namespace, secret.Name = m.opts.Namespace, name
	secret.Labels = m.labels(r, secret)
	key := client.ObjectKeyFromObject(secret)
	if err = m.client(ctx).Create(ctx, secret); apierrors.IsAlreadyExists(err) { // Another replica was quicker, or it has lost its labels.
		secret = &corev1.Secret{}
		err = m.client(ctx).Get(ctx, key, secret)
	}
	if err != nil {
		return nil, fmt.Errorf("creating the Secret %s: %w", key, err)
	}
	if owner := secret.Labels[labelIdentity]; owner != "" && owner != m.opts.Identity {
		return nil, fmt.Errorf("the Secret %s belongs to the identity %q, not %q; to take it over use that identity, or else another name", key, owner, m.opts.Identity)
	}
	m.stored[name] = secret
	return secret, nil
}

// keep spares a Secret from the clean-up, sets its labels right, and returns a copy.
func (m *Manager) keep(ctx context.Context, secret *corev1.Secret, r record) (*corev1.Secret, error) {
	m.wanted[secret.Name] = true
	if labels := m.labels(r, secret); !maps.Equal(labels, secret.Labels) || !ptr.Deref(secret.Immutable, false) {
		before := client.MergeFrom(secret)
		secret = secret.DeepCopy()
		secret.Labels, secret.Immutable = labels, new(true)
		if err := m.client(ctx).Patch(ctx, secret, before); err != nil {
			return nil, fmt.Errorf("labelling the Secret %s: %w", client.ObjectKeyFromObject(secret), err)
		}
		m.stored[secret.Name] = secret
	}
	return secret.DeepCopy(), nil
}
