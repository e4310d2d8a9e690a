// Package inputs follows what a decision or a call depends on besides the object: its namespace and Cluster, and
// what the actuator names. It knows who uses what and whether that has changed, keeps the Secrets in use in memory,
// and holds them with a finalizer.
package inputs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

// requestTimeout bounds each step that may ask the API server.
const requestTimeout = 30 * time.Second

// Config describes a controller.
type Config[T actuator.Object] struct {
	Kind schema.GroupVersionKind
	// Name is the actuator's Inputs. It is nil if the actuator has none.
	Name func(T, *cluster.Cluster) []actuator.Input
	// Metadata reads PartialObjectMetadata from a cache, and Live reads from the API server.
	Metadata   client.Reader
	Live       client.Client
	Namespaces *Namespaces

	// The rest are the controller's options of the same names.
	Types                                     []string
	Finalizer                                 string
	UnderGardener, AllowCrossNamespaceSecrets bool
}

// Follower follows the inputs of one controller's objects. It is safe for concurrent use.
type Follower[T actuator.Object] struct {
	config  Config[T]
	tracker *tracker
	holder  *Holder
	lister  *ClaimLister
}

// NewFollower returns one that knows no object yet.
func NewFollower[T actuator.Object](config Config[T]) *Follower[T] {
	f := &Follower[T]{config: config, tracker: newTracker(config.Metadata, config.Live)}
	f.lister, f.holder = NewClaimLister(f.listClaims), NewHolder(config.Metadata, config.Live, f.claimed)
	return f
}

// Set is an object's inputs at one time.
type Set struct {
	named []actuator.Input
	// Fingerprint changes with them, and is empty if there are none. Progress inputs count only for Progress.
	Fingerprint, Progress string
}

// Observe notes what an object's inputs are, so that [Follower.Users] finds it, and takes their fingerprint.
func (f *Follower[T]) Observe(ctx context.Context, obj T, c *cluster.Cluster) (set Set, err error) {
	if set.named, err = f.resolve(obj, c); err != nil {
		return set, err
	}
	f.tracker.track(client.ObjectKeyFromObject(obj), set.named)
	if set.Fingerprint, err = f.tracker.fingerprint(ctx, set.named, false); err == nil {
		set.Progress, err = f.tracker.fingerprint(ctx, set.named, true)
	}
	if err != nil {
		return set, fmt.Errorf("reading the object's inputs: %w", err)
	}
	return set, nil
}

// Forget is for an object that is gone, or no longer served.
func (f *Follower[T]) Forget(ctx context.Context, key client.ObjectKey) error {
	f.tracker.track(key, nil)
	return f.holder.Set(ctx, key, nil)
}

// Users returns the objects that have the given one among their inputs.
func (f *Follower[T]) Users(kind schema.GroupVersionKind, obj client.Object) []client.ObjectKey {
	return f.tracker.usersOf(kind, obj)
}

// Secret returns a Secret for an object of the given namespace. It must not be changed.
func (f *Follower[T]) Secret(ctx context.Context, from string, key client.ObjectKey) (*corev1.Secret, error) {
	input := actuator.Input{Kind: SecretKind, Namespace: key.Namespace, Name: key.Name}
	if err := f.mayRead(from, input); err != nil {
		return nil, actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
	}
	secret, err := f.tracker.secret(ctx, input)
	if client.IgnoreNotFound(err) != nil {
		err = fmt.Errorf("reading Secret %s: %w", key, err)
	}
	return secret, err
}

// Secrets returns those Secrets of the set that exist and can be read. They must not be changed.
func (f *Follower[T]) Secrets(ctx context.Context, set Set) (secrets []*corev1.Secret) {
	for _, input := range set.named {
		if !isSecret(input) {
			continue
		}
		if content, _ := f.tracker.content(ctx, input); content.secret != nil {
			secrets = append(secrets, content.secret)
		}
	}
	return secrets
}

// SecretNames returns a text that is equal for sets with the same Secrets.
func (s Set) SecretNames() string {
	var names strings.Builder
	for _, input := range s.named {
		if isSecret(input) {
			names.WriteString(" " + keyOf(input).String())
		}
	}
	return names.String()
}

// resolve returns an object's inputs with their namespaces filled in, and without Secrets that it may not read.
func (f *Follower[T]) resolve(obj T, c *cluster.Cluster) (resolved []actuator.Input, err error) {
	defer func() {
		if value := recover(); value != nil {
			resolved, err = nil, fmt.Errorf("panic in Inputs: %v", value)
		}
	}()
	var named []actuator.Input
	if f.config.Name != nil {
		named = f.config.Name(obj, c)
	}
	if ref, ok := contract.BackupSecret(obj); ok {
		named = append(slices.Clip(named), actuator.SecretInput(ref))
	}
	for _, input := range named {
		if input.Namespace == "" && f.isNamespaced(input) {
			input.Namespace = obj.GetNamespace()
		}
		if !isSecret(input) || f.mayRead(obj.GetNamespace(), input) == nil {
			resolved = append(resolved, input)
		}
	}
	return resolved, nil
}

func (f *Follower[T]) isNamespaced(input actuator.Input) bool {
	if input.Kind.Empty() || input.Kind == SecretKind {
		return !input.Kind.Empty()
	}
	namespaced, err := apiutil.IsGVKNamespaced(input.Kind, f.config.Live.RESTMapper())
	return namespaced || err != nil
}

// mayRead keeps a tenant to its own namespace. Cluster-scoped objects are the operator's, and may reach any.
func (f *Follower[T]) mayRead(from string, secret actuator.Input) error {
	switch {
	case secret.Name == "":
		return errors.New("secretRef.name is empty; name the Secret")
	case secret.Namespace == "":
		return fmt.Errorf("secretRef.namespace is empty; name the namespace of Secret %s", secret.Name)
	case from != "" && secret.Namespace != from && !f.config.AllowCrossNamespaceSecrets:
		return fmt.Errorf("secretRef.namespace is %s, but an object may only use Secrets of its own namespace; "+
			"move Secret %s to %s, or have the operator set --allow-cross-namespace-secrets", secret.Namespace, secret.Name, from)
	}
	return nil
}
