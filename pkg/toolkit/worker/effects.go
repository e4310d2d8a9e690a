package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/trellis-kit/trellis/internal/phrase"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// effects collects, pool by pool, what the changes to MachineDeployments do to machines. Plans and events show it.
type effects []*effect

type effect struct {
	pool          string
	fate          string
	machines      int32
	causes        []string
	before, after string
}

func (e *effects) note(d *machinev1alpha1.MachineDeployment, fate string, machines int32, causes ...string) *effect {
	pool := d.Labels[constants.LabelWorkerPool]
	i := slices.IndexFunc(*e, func(known *effect) bool { return known.pool == pool && known.fate == fate })
	if i < 0 {
		i, *e = len(*e), append(*e, &effect{pool: pool, fate: fate})
	}
	noted := (*e)[i]
	noted.machines += machines
	for _, cause := range causes {
		if !slices.Contains(noted.causes, cause) {
			noted.causes = append(noted.causes, cause)
		}
	}
	return noted
}

func (e *effects) noteUpdate(m Machines, before, after *machinev1alpha1.MachineDeployment, oldClass *machinev1alpha1.MachineClass) {
	if fewer := before.Spec.Replicas - after.Spec.Replicas; fewer > 0 && after.Spec.Replicas < m.Maximum {
		e.note(after, "removed", fewer, "the shoot hibernates")
	} else if fewer > 0 {
		e.note(after, "removed", fewer, "the pool's maximum allows fewer")
	}
	if !rolls(before, after) {
		return
	}
	fate := "replaced"
	if inPlace(after) {
		fate = "updated in place"
	}
	noted := e.note(after, fate, min(before.Spec.Replicas, after.Spec.Replicas), whyRolls(before, after, oldClass, m.Class)...)
	noted.before += "class " + before.Spec.Template.Spec.Class.Name + "\n"
	noted.after += "class " + m.Class.Name + "\n"
}

func (e *effects) noteRemoval(d *machinev1alpha1.MachineDeployment) {
	if !terminating(d) {
		e.note(d, "removed", d.Spec.Replicas, "the MachineDeployment "+d.Name+" is no longer wanted")
	}
}

func (e effects) report(ctx context.Context) {
	for _, noted := range e {
		if noted.machines == 0 {
			continue
		}
		verb := " are "
		if noted.machines == 1 {
			verb = " is "
		}
		actuator.Report(ctx, actuator.Change{
			Action: actuator.ChangeUpdate, Target: strings.TrimSpace("pool " + noted.pool), Before: noted.before, After: noted.after,
			Disruption: phrase.Count(noted.machines, "machine") + verb + noted.fate + ", because " + strings.Join(noted.causes, ", and "),
		})
	}
}

// whyRolls explains why a deployment's machines are replaced. A hash does not tell which of its inputs has changed, so
// this names the differences that the templates and classes show, or says that they show none.
func whyRolls(before, after *machinev1alpha1.MachineDeployment, oldClass, class *machinev1alpha1.MachineClass) (causes []string) {
	was, now := before.Spec.Template, after.Spec.Template
	if !maps.Equal(was.Labels, now.Labels) || !maps.Equal(was.Annotations, now.Annotations) {
		causes = append(causes, "the labels or annotations of the machine template change")
	}
	if was.Spec.Class.Name == now.Spec.Class.Name {
		return causes
	}
	var changed []string
	for _, key := range []string{constants.LabelWorkerKubernetesVersion, constants.LabelWorkerPoolGardenerNodeAgentSecretName} {
		if from, to := was.Spec.NodeTemplateSpec.Labels[key], now.Spec.NodeTemplateSpec.Labels[key]; from != to {
			changed = append(changed, fmt.Sprintf("%s from %q to %q", key[strings.IndexByte(key, '/')+1:], from, to))
		}
	}
	if oldClass != nil {
		changed = append(changed, changedMembers("providerSpec", oldClass.ProviderSpec, class.ProviderSpec)...)
		changed = append(changed, changedMembers("nodeTemplate", oldClass.NodeTemplate, class.NodeTemplate)...)
	}
	if len(changed) > 0 {
		return append(causes, "the pool's hash changes, along with "+strings.Join(changed, ", "))
	}
	covered := "nodeAgentSecretName"
	if inPlace(after) {
		covered += ", versions, kubelet settings, credential rotations"
	}
	return append(causes, "the pool's hash, which covers "+covered+" and the provider's own strings, changes while the machine class stays the same")
}

func changedMembers[T any](parent string, before, after T) (changed []string) {
	was, now := members(before), members(after)
	all := map[string]json.RawMessage{}
	maps.Copy(all, was)
	maps.Copy(all, now)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !sameJSON(was[name], now[name]) {
			changed = append(changed, parent+"."+name)
		}
	}
	return changed
}

// members returns none for what is no JSON object.
func members[T any](value T) (found map[string]json.RawMessage) {
	raw, _ := json.Marshal(value)
	_ = json.Unmarshal(raw, &found)
	return found
}

func sameJSON[T any](a, b T) bool {
	first, _ := json.Marshal([]T{a}) // All that is compared has been JSON.
	second, _ := json.Marshal([]T{b})
	return string(first) == string(second) || jsonpatch.Equal(first, second)
}
