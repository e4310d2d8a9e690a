package inputs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const absent = "absent"

// Snapshot is the state of an object's inputs at one time. Nil means that they have never been looked at.
type Snapshot []observation

type observation struct {
	input actuator.Input
	// version is the resourceVersion of a Secret.
	version string
	// digest changes with the input. It is empty for a Secret that has not been read.
	digest string
}

// Take returns the state in which a call is about to find its inputs.
func (t *Tracker) Take(ctx context.Context, inputs []actuator.Input) (Snapshot, error) {
	snapshot := make(Snapshot, len(inputs))
	for i, input := range inputs {
		var err error
		if snapshot[i], err = t.observe(ctx, input); err != nil {
			return nil, err
		}
	}
	return snapshot, nil
}

// Compare reports whether the inputs differ from a snapshot, and returns the snapshot to compare with next time.
// It reads a Secret only if its version has changed, so that a restart reads none.
func (t *Tracker) Compare(ctx context.Context, inputs []actuator.Input, old Snapshot) (Snapshot, bool, error) {
	if old != nil && !slices.EqualFunc(inputs, old, func(input actuator.Input, seen observation) bool { return input == seen.input }) {
		return old, true, nil
	}
	current := make(Snapshot, len(inputs))
	for i, input := range inputs {
		var err error
		if old == nil {
			current[i], err = t.glance(ctx, input)
		} else if current[i], err = t.observeAgain(ctx, old[i]); err == nil && current[i].digest != old[i].digest {
			return old, true, nil
		}
		if err != nil {
			return old, false, err
		}
	}
	return current, false, nil
}

func (t *Tracker) glance(ctx context.Context, input actuator.Input) (observation, error) {
	if !IsSecret(input) {
		return t.observe(ctx, input)
	}
	version, err := versionOf(ctx, t.metadata, input)
	return observation{input: input, version: version}, err
}

func (t *Tracker) observeAgain(ctx context.Context, old observation) (observation, error) {
	if IsSecret(old.input) {
		version, err := versionOf(ctx, t.metadata, old.input)
		if err != nil || version == old.version || objects.Older(version, old.version) {
			return old, err
		}
	}
	return t.observe(ctx, old.input)
}

func (t *Tracker) observe(ctx context.Context, input actuator.Input) (observation, error) {
	seen := observation{input: input}
	var err error
	switch {
	case input.Kind.Empty():
	case input.Name == "":
		seen.digest, err = t.versionsOfAll(ctx, input)
	case !IsSecret(input):
		seen.digest, err = versionOf(ctx, t.metadata, input)
	default:
		var secret secretContent
		if secret, err = t.content(ctx, input); apierrors.IsNotFound(err) {
			return observation{input: input, digest: absent}, nil
		} else if err == nil {
			seen.version, seen.digest = secret.ResourceVersion, secret.digest
		}
	}
	return seen, err
}

func (t *Tracker) versionsOfAll(ctx context.Context, input actuator.Input) (string, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(input.Kind.GroupVersion().WithKind(input.Kind.Kind + "List"))
	if err := t.metadata.List(ctx, list, client.InNamespace(input.Namespace)); err != nil {
		return "", fmt.Errorf("listing the input kind %s: %w", input.Kind.Kind, err)
	}
	versions := make([]string, len(list.Items))
	for i := range list.Items {
		versions[i] = list.Items[i].Name + "@" + list.Items[i].ResourceVersion
	}
	slices.Sort(versions)
	return digestOf([]byte(strings.Join(versions, ","))), nil
}

func readMetadata(ctx context.Context, reader client.Reader, kind schema.GroupVersionKind, key types.NamespacedName) (*metav1.PartialObjectMetadata, error) {
	meta := &metav1.PartialObjectMetadata{}
	meta.SetGroupVersionKind(kind)
	err := reader.Get(ctx, key, meta)
	meta.SetGroupVersionKind(kind)
	return meta, err
}
