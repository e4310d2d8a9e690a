package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller/internal/inputs"
)

const inputRetryDelay = 10 * time.Second

// inputsOf returns an object's inputs with their namespaces filled in, and without Secrets it may not read.
func (r *Reconciler[T]) inputsOf(obj T, c *cluster.Cluster) (resolved []actuator.Input, err error) {
	defer func() {
		if value := recover(); value != nil {
			resolved, err = nil, fmt.Errorf("panic in Inputs: %v", value)
		}
	}()
	named := r.actuator.Inputs(obj, c)
	if ref, ok := contract.BackupSecret(obj); ok {
		named = append(slices.Clip(named), actuator.SecretInput(ref))
	}
	for _, input := range named {
		if input.Namespace == "" && r.isNamespaced(input) {
			input.Namespace = obj.GetNamespace()
		}
		if !inputs.IsSecret(input) || r.mayRead(obj.GetNamespace(), input) == nil {
			resolved = append(resolved, input)
		}
	}
	return resolved, nil
}

func (r *Reconciler[T]) isNamespaced(input actuator.Input) bool {
	if input.Kind.Empty() || input.Kind == inputs.SecretKind {
		return !input.Kind.Empty()
	}
	namespaced, err := apiutil.IsGVKNamespaced(input.Kind, r.env.Client.RESTMapper())
	return namespaced || err != nil
}

// mayRead keeps a tenant to its own namespace. Cluster-scoped objects are the operator's, and may reach any.
func (r *Reconciler[T]) mayRead(from string, secret actuator.Input) error {
	switch {
	case secret.Name == "":
		return errors.New("secretRef.name is empty; name the Secret")
	case secret.Namespace == "":
		return fmt.Errorf("secretRef.namespace is empty; name the namespace of Secret %s", secret.Name)
	case from != "" && secret.Namespace != from && !r.opts.AllowCrossNamespaceSecrets:
		return fmt.Errorf("secretRef.namespace is %s, but an object may only use Secrets of its own namespace; "+
			"move Secret %s to %s, or have the operator set --allow-cross-namespace-secrets", secret.Namespace, secret.Name, from)
	}
	return nil
}

// noticeInputs makes a changed input end any backoff, and bring the next resync and health check forward to now.
func (p *pass[T]) noticeInputs(ctx context.Context) error {
	var changed bool
	var err error
	if p.named, err = p.inputsOf(p.obj, p.place.cluster); err != nil {
		return err
	}
	p.inputs.Track(p.key, p.named)
	if p.memo.inputs, changed, err = p.inputs.Compare(ctx, p.named, p.memo.inputs); !changed {
		return err
	}
	p.memo.resyncAt, p.memo.healthAt = p.now(), p.now()
	if p.memo.retry != nil {
		p.memo.retry.at = p.now()
	}
	p.memo.inputs, _, err = p.inputs.Compare(ctx, p.named, nil)
	return err
}

// prepareInputs holds the object's Secrets, and notes the state in which the call finds its inputs.
func (p *pass[T]) prepareInputs(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if _, err := p.inputsOf(p.obj, p.place.cluster); err != nil {
		return err
	}
	if err := p.holdSecrets(ctx); err != nil {
		return err
	}
	snapshot, err := p.inputs.Take(ctx, p.named)
	if err != nil {
		return fmt.Errorf("reading the object's inputs: %w", err)
	}
	p.memo.inputs = snapshot
	p.learnCredentials(ctx)
	return nil
}

// learnCredentials covers an actuator that reads its Secrets with a client of its own.
func (p *pass[T]) learnCredentials(ctx context.Context) {
	for _, secret := range p.inputs.Secrets(ctx, p.named) {
		p.mask.Learn(secret)
	}
}

// readSecret is actuator.Secret.
func (p *pass[T]) readSecret(ctx context.Context, ref corev1.SecretReference) (*corev1.Secret, error) {
	input := actuator.SecretInput(ref)
	if input.Namespace == "" {
		input.Namespace = p.key.Namespace
	}
	if err := p.mayRead(p.key.Namespace, input); err != nil {
		return nil, actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
	}
	key := inputs.KeyOf(input)
	secret, err := p.inputs.Secret(ctx, key)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("secretRef: %w in namespace %s; create the Secret, or correct secretRef.name", err, key.Namespace)
		return nil, actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
	} else if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	p.mask.Learn(secret)
	return secret.DeepCopy(), nil
}
