// Package terraform reads and removes what Gardener's Terraformer left behind, for a provider that now calls its
// cloud itself. It never runs Terraform.
//
// Read the state, store what it names in the provider's own status.state with actuator.SaveStatus, and only then remove it.
package terraform

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/scope"
	"github.com/trellis-kit/trellis/pkg/toolkit/kube"
)

const (
	finalizer   = "gardener.cloud/terraformer"
	labelPrefix = "terraformer.gardener.cloud/"
	stateKey    = "terraform.tfstate"
)

// State is a Terraform state.
type State struct {
	// JSON is the whole file, with the resources.
	JSON []byte
	// Outputs has each output that is a string as it is, and any other as JSON.
	Outputs map[string]string
}

// Read returns the state that the Terraformer kept for an object and a purpose, customarily infra. That is the one in
// its ConfigMap, or after a migration the copy in status.state. It returns nil if there is neither, and
// is in progress while a Terraformer's pod runs.
func Read(ctx context.Context, obj actuator.Object, purpose string) (*State, error) {
	if err := awaitTerraformer(ctx, obj, purpose); err != nil {
		return nil, err
	}
	stored := &corev1.ConfigMap{ObjectMeta: named(obj, purpose, "tf-state")}
	if err := actuator.Client(ctx).Get(ctx, client.ObjectKeyFromObject(stored), stored); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	source, text := "the ConfigMap "+stored.Name, []byte(stored.Data[stateKey])
	var err error
	if len(text) == 0 {
		source = "status.state"
		text, err = fromStatus(obj)
	}
	if err == nil && len(text) == 0 {
		return nil, nil
	}
	state := &State{JSON: text}
	if err == nil {
		state.Outputs, err = outputs(text)
	}
	if err != nil {
		return nil, fmt.Errorf("the Terraform state in %s is damaged: %w; restore it from a backup, since without it what it names would be left in the cloud", source, err)
	}
	return state, nil
}

// awaitTerraformer is in progress while a Terraformer's pod runs. If the provider is upgraded during an apply, the pod
// that the old version started runs on, and the state lacks resources until it has ended.
func awaitTerraformer(ctx context.Context, obj actuator.Object, purpose string) error {
	c, err := scope.Client(ctx)
	if err != nil {
		return err
	}
	pods := &unstructured.UnstructuredList{} // That bypasses the cache, which would hold every pod of the seed.
	pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	if err := c.List(ctx, pods, client.InNamespace(obj.GetNamespace()),
		client.MatchingLabels{labelPrefix + "name": obj.GetName(), labelPrefix + "purpose": purpose}); err != nil {
		return fmt.Errorf("looking for a Terraformer's pod: %w", err)
	}
	for _, pod := range pods.Items {
		phase, _, _ := unstructured.NestedString(pod.Object, "status", "phase")
		if phase != string(corev1.PodSucceeded) && phase != string(corev1.PodFailed) {
			return actuator.InProgress(0, "Waiting for the Terraformer's pod "+pod.GetName()+" to end", 10*time.Second)
		}
	}
	return nil
}

// fromStatus returns the copy of the Terraform state in status.state, or nil if that holds the provider's own state.
func fromStatus(obj actuator.Object) ([]byte, error) {
	fields, err := actuator.State[map[string]json.RawMessage](obj)
	var data, encoding string
	if err != nil || json.Unmarshal(fields["data"], &data) != nil || json.Unmarshal(fields["encoding"], &encoding) != nil {
		return nil, err
	}
	switch encoding {
	case "base64":
		return base64.StdEncoding.DecodeString(data)
	case "none":
		return []byte(data), nil
	}
	return nil, fmt.Errorf("its encoding is %q, and not base64 or none", encoding)
}

func outputs(text []byte) (map[string]string, error) {
	type module struct {
		Outputs map[string]struct {
			Value json.RawMessage `json:"value"`
		} `json:"outputs"`
	}
	var file struct {
		module
		Version int      `json:"version"`
		Modules []module `json:"modules"`
	}
	switch err := json.Unmarshal(text, &file); {
	case err != nil:
		return nil, err
	case file.Version < 2 || file.Version > 4:
		return nil, errors.New("its version is not 2, 3 or 4")
	case file.Version < 4 && len(file.Modules) > 0: // The first is the root.
		file.module = file.Modules[0]
	}
	found := map[string]string{}
	for name, output := range file.Outputs {
		value := string(output.Value)
		_ = json.Unmarshal(output.Value, &value) // Anything but a string stays JSON.
		found[name] = value
	}
	return found, nil
}

// Remove deletes the Terraformer's configuration, variables and state, and takes its finalizer off them.
// It writes nothing if they are gone.
func Remove(ctx context.Context, obj actuator.Object, purpose string) error {
	if err := awaitTerraformer(ctx, obj, purpose); err != nil {
		return err
	}
	c := actuator.Client(ctx)
	// The state goes last, so that after a crash the next call still knows that there is something to do.
	for _, remnant := range []client.Object{
		&corev1.ConfigMap{ObjectMeta: named(obj, purpose, "tf-config")},
		&corev1.Secret{ObjectMeta: named(obj, purpose, "tf-vars")},
		&corev1.ConfigMap{ObjectMeta: named(obj, purpose, "tf-state")},
	} {
		err := c.Get(ctx, client.ObjectKeyFromObject(remnant), remnant)
		if err == nil {
			_, err = patch.Metadata(ctx, c, remnant, func(obj client.Object) error {
				controllerutil.RemoveFinalizer(obj, finalizer)
				return nil
			})
		}
		if err == nil {
			err = kube.Delete(ctx, remnant)
		}
		if client.IgnoreNotFound(err) != nil && !errors.Is(err, patch.ErrGone) {
			return fmt.Errorf("removing the Terraformer's %s: %w", remnant.GetName(), err)
		}
	}
	return nil
}

func named(obj actuator.Object, purpose, suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: obj.GetName() + "." + purpose + "." + suffix}
}
