package controller

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/controller/internal/inputs"
)

// holdSecrets keeps the object's Secrets from going for as long as Delete may need them.
func (p *pass[T]) holdSecrets(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if p.memo.gone {
		return p.secrets.Set(ctx, p.key, nil)
	}
	return p.secrets.Set(ctx, p.key, p.claimsOf(p.obj, p.place))
}

// ReconcileSecret takes our finalizer off a Secret that no object needs. A pass does that too, but cannot once
// a crash has come between the end of the last object and the release of its Secret.
func (r *Reconciler[T]) ReconcileSecret(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	var failures []error
	for _, finalizer := range r.secretFinalizers() {
		failures = append(failures, r.secrets.Sync(ctx, inputs.Claim{Secret: req.NamespacedName, Finalizer: finalizer}))
	}
	return reconcile.Result{}, errors.Join(failures...)
}

func (r *Reconciler[T]) claimsOf(obj T, at place) []inputs.Claim {
	if !controllerutil.ContainsFinalizer(obj, r.opts.Finalizer) {
		return nil
	}
	// Gardener expects one finalizer for a backup kind's Secret, whatever the type of its users.
	if ref, ok := contract.BackupSecret(obj); ok {
		if ref.Name == "" || ref.Namespace == "" {
			return nil
		}
		return []inputs.Claim{{Secret: client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, Finalizer: r.opts.Finalizer}}
	}
	// Gardener deletes objects before their Secrets, and would not expect our finalizer.
	if !r.servesType(obj) || r.opts.UnderGardener || at.shoot || obj.GetNamespace() == constants.GardenNamespace {
		return nil
	}
	named, _ := r.inputsOf(obj, nil) // The pass reports a failure.
	var claims []inputs.Claim
	for _, input := range named {
		if inputs.IsSecret(input) && input.Namespace == obj.GetNamespace() {
			claims = append(claims, inputs.Claim{Secret: inputs.KeyOf(input), Finalizer: r.secretFinalizer(obj.GetExtensionSpec().GetExtensionType())})
		}
	}
	return claims
}

// claimed asks the API server whether any object, of whichever shard, makes the claim.
func (r *Reconciler[T]) claimed(ctx context.Context, claim inputs.Claim) (bool, error) {
	namespace := claim.Secret.Namespace
	if _, backup := contract.BackupSecret(objects.New[T]()); backup {
		namespace = ""
	}
	claims, err := r.census.Claims(ctx, namespace)
	return claims.Has(claim), err
}

func (r *Reconciler[T]) countClaims(ctx context.Context, namespace string) (sets.Set[inputs.Claim], error) {
	// Others wait for this count, and not every caller has a deadline.
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	at, err := r.locate(ctx, namespace)
	if err != nil {
		return nil, err
	}
	users, err := r.list(ctx, r.env.Live, client.InNamespace(namespace))
	claims := sets.New[inputs.Claim]()
	for _, user := range users {
		claims.Insert(r.claimsOf(user, at)...)
	}
	return claims, err
}

// secretFinalizer differs by type, because extensions that share a Secret know nothing of one another's objects.
func (r *Reconciler[T]) secretFinalizer(specType string) string {
	name := "trellis.dev/" + strings.ToLower(r.kind.Kind)
	if len(r.opts.Types) == 0 {
		return name
	}
	if typed := name + "." + specType; len(validation.IsQualifiedName(typed)) == 0 {
		return typed
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(specType))
	return fmt.Sprintf("%s.%x", name, hash.Sum32())
}

func (r *Reconciler[T]) secretFinalizers() []string {
	if _, backup := contract.BackupSecret(objects.New[T]()); backup {
		return []string{r.opts.Finalizer}
	}
	if len(r.opts.Types) == 0 {
		return []string{r.secretFinalizer("")}
	}
	var finalizers []string
	for _, specType := range r.opts.Types {
		finalizers = append(finalizers, r.secretFinalizer(specType))
	}
	return finalizers
}

func (r *Reconciler[T]) list(ctx context.Context, reader client.Reader, opts ...client.ListOption) ([]T, error) {
	blank, err := r.env.Client.Scheme().New(r.kind.GroupVersion().WithKind(r.kind.Kind + "List"))
	list, ok := blank.(client.ObjectList)
	if !ok {
		return nil, fmt.Errorf("the scheme has no list of %s: %w", r.kind.Kind, err)
	}
	if err := reader.List(ctx, list, opts...); err != nil {
		return nil, err
	}
	var items []T
	err = meta.EachListItem(list, func(item runtime.Object) error {
		items = append(items, item.(T))
		return nil
	})
	return items, err
}
