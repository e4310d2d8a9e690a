package changes

import (
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// content is an object of any kind. It is nil for none.
type content = map[string]any

// describe turns the writes to one object into a change, unless they leave it as it was.
func describe(w writes.Write, mask *redact.Mask) (change actuator.Change, differs bool) {
	change = actuator.Change{Action: actuator.ChangeUpdate, Target: nameOf(w.Target)}
	before, after := essence(w.Before), essence(w.After)
	switch {
	case w.Subresource != "":
		return change, true
	case reflect.DeepEqual(before, after):
		return change, false
	case before == nil:
		change.Action = actuator.ChangeCreate
	case after == nil:
		change.Action, change.Disruption = actuator.ChangeDelete, "it is removed"
	case w.Kind.Group == "apps" && !reflect.DeepEqual(podTemplate(before), podTemplate(after)):
		change.Disruption = "its pods are replaced"
	}
	if w.IsSecret() {
		hideData(before, after)
	}
	hideReplaced(before, after, mask)
	change.Before, change.After = asYAML(before, mask), asYAML(after, mask)
	return change, true
}

func nameOf(target writes.Target) string {
	name := target.Kind.Kind + " " + strings.TrimPrefix(target.ObjectKey.String(), "/")
	if target.Subresource != "" {
		name = target.Subresource + " of " + name
	}
	if target.Cluster != "" {
		name += " on " + target.Cluster
	}
	return name
}

// essence leaves out what the target says already, and what the server keeps for itself.
func essence(raw []byte) (obj content) {
	if json.Unmarshal(raw, &obj) != nil {
		return nil
	}
	for field := range strings.FieldsSeq("name namespace uid resourceVersion generation creationTimestamp managedFields") {
		unstructured.RemoveNestedField(obj, "metadata", field)
	}
	unstructured.RemoveNestedField(obj, "metadata", "annotations", corev1.LastAppliedConfigAnnotation) // It repeats a Secret's data.
	delete(obj, "apiVersion")
	delete(obj, "kind")
	if metadata, _ := obj["metadata"].(content); len(metadata) == 0 {
		delete(obj, "metadata")
	}
	return obj
}

func podTemplate(obj content) any {
	template, _, _ := unstructured.NestedFieldNoCopy(obj, "spec", "template")
	return template
}

// hideData shows only which keys of a Secret differ.
func hideData(before, after content) {
	was, _ := before["data"].(content)
	now, _ := after["data"].(content)
	for key, value := range now {
		if old, existed := was[key]; existed && old != value {
			now[key] = "[redacted, changed]"
		} else {
			now[key] = "[redacted]"
		}
	}
	for key := range was {
		was[key] = "[redacted]"
	}
}

// hideReplaced hides the old text of each field whose new text has a credential. It is likely to have the one from
// before a rotation, which no mask knows any more.
func hideReplaced(before, after any, mask *redact.Mask) any {
	switch was := before.(type) {
	case string:
		if now, _ := after.(string); now != was && mask.Apply(now) != now {
			return "[redacted, before the change]"
		}
	case []any:
		now, _ := after.([]any)
		for i := range was[:min(len(was), len(now))] {
			was[i] = hideReplaced(was[i], now[i], mask)
		}
	case content:
		now, _ := after.(content)
		for key := range was {
			was[key] = hideReplaced(was[key], now[key], mask)
		}
	}
	return before
}

func asYAML(obj content, mask *redact.Mask) string {
	if len(obj) == 0 {
		return ""
	}
	text, _ := yaml.Marshal(maskStrings(obj, mask)) // It was JSON a moment ago.
	return string(text)
}

// maskStrings comes before the encoding, which would indent or fold a credential beyond recognition.
func maskStrings(value any, mask *redact.Mask) any {
	switch value := value.(type) {
	case string:
		return mask.Apply(value)
	case []any:
		for i := range value {
			value[i] = maskStrings(value[i], mask)
		}
	case content:
		for key := range value {
			value[key] = maskStrings(value[key], mask)
		}
	}
	return value
}
