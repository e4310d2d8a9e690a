package release

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

const annotationChecksum = "trellis.dev/config-checksum"

// followConfig makes a workload's pods roll when a ConfigMap changes that they read only at their start. One that
// runs without the checksum gets it with the first such change, since adding it rolls them too.
func (o *Rollout) followConfig(p pair) {
	const path = "spec.template.metadata.annotations"
	if !isWorkload(p.wanted) {
		return
	}
	names := configMapsIn(p.wanted.Object["spec"], []string{o.Plugin.ConfigReaders[p.wanted.GetName()]})
	annotations, _ := values.Get[values.Values](contentOf(p.live), path)
	read, needed := values.Values{}, p.live == nil || annotations[annotationChecksum] != nil
	for _, s := range o.steps {
		if s.wanted.GetKind() == "ConfigMap" && s.wanted.GetNamespace() == p.wanted.GetNamespace() && slices.Contains(names, s.wanted.GetName()) {
			read[s.wanted.GetName()] = dataOf(s.wanted)
			needed = needed || !values.Equal(dataOf(s.live), dataOf(s.after)) || o.wasHalfApplied(s.wanted)
		}
	}
	if len(read) > 0 && needed {
		content, _ := json.Marshal(read)
		addTo(p.wanted, path, map[string]string{annotationChecksum: fmt.Sprintf("%.16x", sha256.Sum256(content))})
	}
}

// wasHalfApplied reports whether a revision that failed may have changed the ConfigMap, and not its readers.
func (o *Rollout) wasHalfApplied(configMap *object) bool {
	return o.history.Running != nil && !o.history.Last.Deployed() && !slices.ContainsFunc(decode(o.history.Running.objects, "ConfigMap"), func(before *object) bool {
		return o.history.Running.Deployed() && before.GetName() == configMap.GetName() && values.Equal(dataOf(before), dataOf(configMap))
	})
}

func dataOf(configMap *object) []any {
	return []any{contentOf(configMap)["data"], contentOf(configMap)["binaryData"]}
}

// configMapsIn adds those that volumes and variables refer to.
func configMapsIn(node any, names []string) []string {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			names = configMapsIn(item, names)
		}
	case values.Values:
		for _, path := range []string{"configMap.name", "configMapRef.name", "configMapKeyRef.name"} {
			if name, found := values.Get[string](node, path); found {
				names = append(names, name)
			}
		}
		for _, child := range node {
			names = configMapsIn(child, names)
		}
	}
	return names
}
