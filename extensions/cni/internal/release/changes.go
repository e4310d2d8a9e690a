package release

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"helm.sh/helm/v4/pkg/kube"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	hidden  = "(hidden)"
	maxLine = 300
)

// marks say whose an object is, or are the server's bookkeeping. To change one changes no network.
var marks = []string{
	labelHelm, LabelManagedBy, labelType, constants.ShootNoCleanup,
	annotationReleaseName, annotationReleaseNamespace, annotationChartVersion, lastApplied, "deprecated.daemonset.template.generation",
}

// Changes describes the rollout, after Preview: first the release with its values, then each object.
func (o *Rollout) Changes() []actuator.Change {
	if len(o.steps) < len(o.objects) { // Preview has not got that far.
		return nil
	}
	objects := o.objectChanges()
	change := actuator.Change{Action: actuator.ChangeCreate, Target: "Helm release " + o.String()}
	change.After = fmt.Sprintf("version: %s\nrevision: %d\n", o.Charts.Main.Metadata.Version, o.history.next())
	var before values.Values
	if running := o.history.Running; running != nil {
		change.Action, before = actuator.ChangeUpdate, running.Values
		change.Before = fmt.Sprintf("version: %s\nrevision: %d\n", running.Version.Original(), running.Number)
	}
	if o.Adopting && len(objects) == 0 {
		change.Action = actuator.ChangeAdopt
		return append([]actuator.Change{change}, o.historyChanges()...)
	}
	was, now := o.masker().differences(values.Flatten(before), values.Flatten(o.Values))
	change.Before, change.After = change.Before+was, change.After+now
	return slices.Concat([]actuator.Change{change}, objects, o.historyChanges())
}

// historyChanges names the revisions from before an adoption that the rollout deletes. Ours go without a word.
func (o *Rollout) historyChanges() []actuator.Change {
	var numbers []string
	for _, record := range o.surplusRecords() {
		if record.Labels[LabelManagedBy] != Manager {
			numbers = append(numbers, strconv.Itoa(numberOf(record)))
		}
	}
	if len(numbers) == 0 {
		return nil
	}
	return []actuator.Change{{Action: actuator.ChangeDelete, Target: "Helm's records of the revisions " + Abridge(numbers)}}
}

func (o *Rollout) objectChanges() []actuator.Change {
	changes := o.changesOf(slices.Concat(o.beside, o.steps))
	if o.history.Running == nil {
		return changes
	}
	for _, old := range decode(o.history.Running.objects) {
		_ = o.place(old)
		stays := slices.ContainsFunc(o.objects, func(obj *object) bool { return nameOf(obj) == nameOf(old) })
		if !stays && old.GetAnnotations()[kube.ResourcePolicyAnno] != kube.KeepPolicy {
			change := actuator.Change{Action: actuator.ChangeDelete, Target: nameOf(old)}
			if isWorkload(old) {
				change.Disruption = "its pods stop"
			}
			changes = append(changes, change)
		}
	}
	return changes
}

func (o *Rollout) changesOf(steps []step) (changes []actuator.Change) {
	mask := o.masker()
	for _, s := range steps {
		if change, differs := mask.describe(s); differs {
			changes = append(changes, change)
		}
	}
	return changes
}

func (o *Rollout) masker() masker {
	if o.history.Running == nil {
		return maskerOf(o.Values)
	}
	return maskerOf(o.Values, o.history.Running.Values)
}

// masker hides the credentials among a release's values, wherever they turn up. Changes go to the log and to events,
// outside the managed cluster.
type masker struct{ *strings.Replacer }

func maskerOf(trees ...values.Values) masker {
	var secrets, pairs []string
	for _, tree := range trees {
		for path, value := range values.Flatten(tree) {
			if isCredential(path, value) {
				secrets = append(secrets, value)
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		pairs = append(pairs, secret, hidden)
	}
	return masker{strings.NewReplacer(pairs...)}
}

func (m masker) describe(s step) (_ actuator.Change, differs bool) {
	change := actuator.Change{Action: actuator.ChangeCreate, Target: nameOf(s.wanted)}
	if s.live == nil {
		return change, true
	}
	before, after := fieldsToShow(s.live), fieldsToShow(s.after)
	if pss := "metadata.labels." + labelPodSecurity; before[pss] == "" { // The pods run there already.
		delete(after, pss)
	}
	switch change.Action = actuator.ChangeUpdate; {
	case maps.Equal(before, after):
		return change, false
	case s.wanted.GetKind() == crdKind: // Its schema has thousands of lines.
		change.Before = "chart version: " + cmp.Or(s.live.GetAnnotations()[annotationChartVersion], "unknown") + "\n"
		change.After = "chart version: " + s.wanted.GetAnnotations()[annotationChartVersion] + "\n"
		return change, true
	case s.wanted.GetKind() == "Secret":
		hideData(before, after)
	}
	change.Before, change.After = m.differences(before, after)
	change.Disruption = disruptionOf(s)
	return change, true
}

func disruptionOf(s step) string {
	differs := func(path string) bool {
		before, _ := values.Get[values.Values](s.live.Object, path)
		after, _ := values.Get[values.Values](s.after.Object, path)
		return !maps.Equal(values.Flatten(before), values.Flatten(after))
	}
	switch {
	case isWorkload(s.wanted) && differs("spec.template"):
		return "its pods roll"
	case s.wanted.GetKind() == "Installation" && differs("spec"):
		return "Calico's operator may roll the pods of calico-node"
	}
	return ""
}

func fieldsToShow(obj *object) map[string]string {
	fields := values.Flatten(withoutBookkeeping(obj))
	for _, mark := range marks {
		delete(fields, "metadata.labels."+mark)
		delete(fields, "metadata.annotations."+mark)
	}
	return fields
}

func hideData(before, after map[string]string) {
	for path, value := range after {
		if old, existed := before[path]; !strings.HasPrefix(path, "metadata.") && (!existed || old != value) {
			after[path] = "(hidden, new)"
		}
	}
	for path, value := range before {
		if now, stays := after[path]; !strings.HasPrefix(path, "metadata.") && (!stays || now != value) {
			before[path] = hidden
		}
	}
}

// differences returns the lines of each side that the other lacks.
func (m masker) differences(before, after map[string]string) (was, now string) {
	lines := func(side, other map[string]string, hiddenAs string) string {
		var text strings.Builder
		for _, path := range slices.Sorted(maps.Keys(side)) {
			if value, found := other[path]; found && value == side[path] {
				continue
			}
			shown := m.Replace(side[path])
			if shown == hidden {
				shown = hiddenAs
			}
			for line := range strings.SplitSeq(strings.TrimRight(shown, "\n"), "\n") {
				text.WriteString(path + ": " + shorten(line) + "\n")
			}
		}
		return text.String()
	}
	return lines(before, after, hidden), lines(after, before, "(hidden, new)")
}

func shorten(line string) string {
	if len(line) <= maxLine {
		return line
	}
	return fmt.Sprintf("%s... (%d bytes, %.4x)", strings.ToValidUTF8(line[:maxLine], ""), len(line), sha256.Sum256([]byte(line)))
}
