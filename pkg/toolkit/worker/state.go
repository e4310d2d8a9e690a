package worker

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
)

// The limits are several times what the 5,000 nodes of the largest cluster need.
const (
	maxStateSize   = 32 << 20
	maxStateValues = 1_000_000
	maxStateItems  = 20_000
)

// savedDeployment is what gardenlet has saved of one MachineDeployment.
type savedDeployment struct {
	replicas int32
	sets     []*machinev1alpha1.MachineSet
	machines []*machinev1alpha1.Machine
}

type savedJSON struct {
	Replicas    int32             `json:"replicas"`
	MachineSets []json.RawMessage `json:"machineSets"`
	Machines    []json.RawMessage `json:"machines"`
}

// decodeState reads {"state": base64(gzip(JSON))}. What it cannot understand is an error and never an empty state,
// since a restore without Machines has the shoot's VMs deleted.
func decodeState(raw []byte) (map[string]*savedDeployment, error) {
	plain, err := unpack(raw)
	if plain == nil {
		return nil, err
	}
	saved, err := member[map[string]*savedJSON](plain, "machineDeployments")
	if err != nil {
		return nil, fmt.Errorf("its content is damaged: %w", err)
	}
	state, items := map[string]*savedDeployment{}, 0
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		d := saved[name]
		if d == nil || d.Replicas < 0 {
			return nil, fmt.Errorf("the entry %.80q is damaged: it is null, or has negative replicas", name)
		}
		if items += len(d.MachineSets) + len(d.Machines); items > maxStateItems {
			return nil, fmt.Errorf("it is too large: it has more than %d objects", maxStateItems)
		}
		sets, setsErr := decodeAll[*machinev1alpha1.MachineSet](d.MachineSets, "machineSets")
		machines, machinesErr := decodeAll[*machinev1alpha1.Machine](d.Machines, "machines")
		if err := errors.Join(setsErr, machinesErr); err != nil {
			return nil, fmt.Errorf("the entry %.80q is damaged: %w", name, err)
		}
		state[name] = &savedDeployment{replicas: d.Replicas, sets: sets, machines: machines}
	}
	return state, nil
}

// unpack returns nil if there is no state.
func unpack(raw []byte) ([]byte, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	packed, err := member[*[]byte](raw, "state")
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	} else if packed == nil {
		return nil, nil
	}
	var plain []byte
	reader, err := gzip.NewReader(bytes.NewReader(*packed))
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(reader, maxStateSize+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("it is damaged: unpacking its gzip: %w", err)
	case len(plain) > maxStateSize:
		return nil, fmt.Errorf("it is too large: it unpacks to more than %d MiB", maxStateSize>>20)
	case bytes.Count(plain, []byte(",")) > maxStateValues: // Each takes far more memory than text.
		return nil, fmt.Errorf("it is too large: it has more than %d values", maxStateValues)
	}
	return plain, nil
}

// member decodes the one member that an object must have, unless it has none at all.
func member[T any](raw []byte, name string) (value T, _ error) {
	var all map[string]json.RawMessage
	if err := json.Unmarshal(raw, &all); err != nil || len(all) == 0 {
		return value, err
	}
	if all[name] == nil {
		return value, fmt.Errorf("it has no member %q", name)
	}
	err := json.Unmarshal(all[name], &value)
	return value, err
}

// decodeAll drops all metadata that belongs to the former cluster.
func decodeAll[T interface {
	metav1.ObjectMetaAccessor
	client.Object
}](items []json.RawMessage, list string) (all []T, _ error) {
	for i, item := range items {
		obj := objects.New[T]()
		if err := json.Unmarshal(item, obj); err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", list, i, err)
		}
		if len(validation.IsDNS1123Subdomain(obj.GetName())) > 0 {
			return nil, fmt.Errorf("%s[%d] has the name %.80q, which is not valid", list, i, obj.GetName())
		}
		*obj.GetObjectMeta().(*metav1.ObjectMeta) = metav1.ObjectMeta{Name: obj.GetName(), Labels: obj.GetLabels(), Annotations: obj.GetAnnotations()}
		all = append(all, obj)
	}
	return all, nil
}

// keepTemplateAnnotations copies to the deployment the template annotations of the newest saved set of its class.
// Gardener rolls a pool on request by setting such an annotation, so losing it would roll the pool once more.
func (s *savedDeployment) keepTemplateAnnotations(d *machinev1alpha1.MachineDeployment) {
	newest, template, own := -1, &d.Spec.Template, d.Spec.Template.Annotations
	for _, set := range s.sets {
		revision, _ := strconv.Atoi(set.Annotations["deployment.kubernetes.io/revision"])
		if set.Spec.Template.Spec.Class.Name == template.Spec.Class.Name && revision > newest {
			newest, template.Annotations = revision, labels.Merge(set.Spec.Template.Annotations, own)
		}
	}
}
