package inputs

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// Hold keeps the object's Secrets from going for as long as Delete may need them.
func (f *Follower[T]) Hold(ctx context.Context, obj T, namespace operation.Namespace) error {
	return f.holder.Set(ctx, client.ObjectKeyFromObject(obj), f.claimsOf(obj, namespace))
}

// ReleaseOrphan takes our finalizers off a Secret that no object needs.
func (f *Follower[T]) ReleaseOrphan(ctx context.Context, secret client.ObjectKey) error {
	var failures []error
	for _, finalizer := range f.SecretFinalizers() {
		// A claim that has just been listed is another shard's, which releases the Secret itself when the time comes.
		if claim := (Claim{Secret: secret, Finalizer: finalizer}); !f.lister.Recent(f.usersNamespace(claim)).Has(claim) {
			failures = append(failures, f.holder.Sync(ctx, claim))
		}
	}
	return errors.Join(failures...)
}

// SecretFinalizers returns those that the controller may put on a Secret.
func (f *Follower[T]) SecretFinalizers() (finalizers []string) {
	switch {
	case f.isBackupKind():
		return []string{f.config.Finalizer}
	case f.config.Name == nil:
		return nil
	case len(f.config.Types) == 0:
		return []string{f.secretFinalizer("")}
	}
	for _, specType := range f.config.Types {
		finalizers = append(finalizers, f.secretFinalizer(specType))
	}
	return finalizers
}

func (f *Follower[T]) claimsOf(obj T, namespace operation.Namespace) (claims []Claim) {
	if !controllerutil.ContainsFinalizer(obj, f.config.Finalizer) {
		return nil
	}
	// Gardener expects one finalizer for a backup kind's Secret, whatever the type of its users.
	if ref, ok := contract.BackupSecret(obj); ok {
		if ref.Name == "" || ref.Namespace == "" {
			return nil
		}
		return []Claim{{Secret: client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, Finalizer: f.config.Finalizer}}
	}
	// Gardener deletes objects before their Secrets, and would not expect our finalizer.
	gardeners := f.config.UnderGardener || namespace.Shoot || obj.GetNamespace() == constants.GardenNamespace
	specType := obj.GetExtensionSpec().GetExtensionType()
	if gardeners || len(f.config.Types) > 0 && !slices.Contains(f.config.Types, specType) {
		return nil
	}
	named, _ := f.resolve(obj, nil) // Observe reports a failure.
	for _, input := range named {
		if isSecret(input) && input.Namespace == obj.GetNamespace() {
			claims = append(claims, Claim{Secret: keyOf(input), Finalizer: f.secretFinalizer(specType)})
		}
	}
	return claims
}

// claimed asks the API server whether any object, of whichever shard, makes the claim.
func (f *Follower[T]) claimed(ctx context.Context, claim Claim) (bool, error) {
	claims, err := f.lister.Claims(ctx, f.usersNamespace(claim))
	return claims.Has(claim), err
}

func (f *Follower[T]) usersNamespace(claim Claim) string {
	if f.isBackupKind() {
		return ""
	}
	return claim.Secret.Namespace
}

func (f *Follower[T]) isBackupKind() bool {
	_, backup := contract.BackupSecret(objects.New[T]())
	return backup
}

func (f *Follower[T]) listClaims(ctx context.Context, name string) (sets.Set[Claim], error) {
	namespace, err := f.config.Namespaces.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	users, err := objects.List[T](ctx, f.config.Live, f.config.Live.Scheme(), client.InNamespace(name))
	claims := sets.New[Claim]()
	for _, user := range users {
		claims.Insert(f.claimsOf(user, namespace)...)
	}
	return claims, err
}

// secretFinalizer differs by type, because extensions that share a Secret know nothing of one another's objects.
func (f *Follower[T]) secretFinalizer(specType string) string {
	name := "trellis.dev/" + strings.ToLower(f.config.Kind.Kind)
	if len(f.config.Types) == 0 {
		return name
	}
	if typed := name + "." + specType; len(validation.IsQualifiedName(typed)) == 0 {
		return typed
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(specType))
	return fmt.Sprintf("%s.%x", name, hash.Sum32())
}
