package inputs

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

type secretContent struct {
	*corev1.Secret
	digest string
}

// storedSecret has its own lock, so that the users of one Secret share one read and delay nobody else.
type storedSecret struct {
	mu      sync.Mutex
	content secretContent
}

// Secret returns a Secret that must not be changed. It is kept in memory only while it is someone's input.
func (t *Tracker) Secret(ctx context.Context, key types.NamespacedName) (*corev1.Secret, error) {
	content, err := t.content(ctx, actuator.Input{Kind: SecretKind, Namespace: key.Namespace, Name: key.Name})
	return content.Secret, err
}

func (t *Tracker) content(ctx context.Context, input actuator.Input) (secretContent, error) {
	stored := t.storeFor(input)
	if stored == nil {
		return t.fetch(ctx, input)
	}
	version, err := versionOf(ctx, t.metadata, input)
	if err != nil {
		return secretContent{}, err
	}
	stored.mu.Lock()
	defer stored.mu.Unlock()
	if known := stored.content; known.Secret != nil && (version == known.ResourceVersion || objects.Older(version, known.ResourceVersion)) {
		return known, nil
	}
	stored.content, err = t.fetch(ctx, input)
	return stored.content, err
}

// storeFor returns nil for a Secret that nobody has named as an input.
func (t *Tracker) storeFor(input actuator.Input) *storedSecret {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.secrets[input] == nil && t.users.usersOf[input] != nil {
		t.secrets[input] = &storedSecret{}
	}
	return t.secrets[input]
}

func (t *Tracker) fetch(ctx context.Context, input actuator.Input) (secretContent, error) {
	secret := &corev1.Secret{}
	if err := t.live.Get(ctx, KeyOf(input), secret); err != nil {
		return secretContent{}, err
	}
	secret.ManagedFields = nil
	data, err := json.Marshal(secret.Data) // Sorts the keys.
	return secretContent{Secret: secret, digest: digestOf(data)}, err
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return string(sum[:])
}

// Secrets returns those Secrets among the inputs that are known to exist and can be read.
func (t *Tracker) Secrets(ctx context.Context, inputs []actuator.Input) []*corev1.Secret {
	var secrets []*corev1.Secret
	for _, input := range inputs {
		if !IsSecret(input) || !t.seemsToExist(ctx, input) {
			continue
		}
		if content, err := t.content(ctx, input); err == nil {
			secrets = append(secrets, content.Secret)
		}
	}
	return secrets
}

// seemsToExist reports, without asking the API server, whether a Secret seems to exist.
func (t *Tracker) seemsToExist(ctx context.Context, input actuator.Input) bool {
	if version, _ := versionOf(ctx, t.metadata, input); version != "" {
		return true
	}
	stored := t.storeFor(input)
	if stored == nil {
		return false
	}
	stored.mu.Lock()
	defer stored.mu.Unlock()
	return stored.content.Secret != nil
}
