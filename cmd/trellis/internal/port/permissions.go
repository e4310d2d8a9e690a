package port

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

// need is a permission that Trellis uses.
type need struct {
	// groups has more than one if any will do.
	groups                   []string
	resource, verbs, purpose string
	// name is set if the object's name is known, and a rule for others does not do.
	name string
	// local says that a Role is enough.
	local bool
}

var (
	coreGroup       = []string{""}
	extensionsGroup = []string{"extensions.gardener.cloud"}
	leaseGroup      = []string{"coordination.k8s.io"}
)

func (w *wiring) needsOf(c *chart, granted []rule) []need {
	needs := []need{{groups: leaseGroup, resource: "leases", verbs: "get create update", purpose: "leader election", local: true}}
	if hasFlag(c.args, controllerFlag) {
		needs = append(needs, w.controllerNeeds()...)
	}
	if c.args["heartbeat-namespace"] != nil {
		needs = append(needs, need{groups: leaseGroup, resource: "leases", verbs: "get patch", purpose: "the heartbeat", name: "gardener-extension-heartbeat", local: true})
	}
	if !hasFlag(c.args, webhookFlag) {
		return needs
	}
	// The source does not tell which of the two kinds a binary registers, but its chart has named them.
	for _, resource := range []string{"mutatingwebhookconfigurations", "validatingwebhookconfigurations"} {
		if slices.ContainsFunc(granted, func(r rule) bool { return slices.Contains(r.lists["resources"], resource) }) {
			needs = append(needs,
				need{groups: []string{"admissionregistration.k8s.io"}, resource: resource, verbs: "get create patch", purpose: "registering webhooks"},
				need{groups: coreGroup, resource: "secrets", verbs: "get list create patch delete", purpose: "the webhooks' certificates", local: true},
				need{groups: coreGroup, resource: "namespaces", verbs: "get", purpose: "the webhooks' owner"})
		}
	}
	return needs
}

func (w *wiring) controllerNeeds() []need {
	needs := []need{
		{groups: coreGroup, resource: "namespaces", verbs: "get list watch", purpose: "every controller"},
		{groups: extensionsGroup, resource: "clusters", verbs: "get list watch", purpose: "every controller"},
		{groups: []string{"", "events.k8s.io"}, resource: "events", verbs: "create patch", purpose: "every controller"},
	}
	for _, kind := range w.kinds() {
		resource := strings.Replace(kind+"s", "entrys", "entries", 1)
		needs = append(needs,
			need{groups: extensionsGroup, resource: resource, verbs: "get list watch patch", purpose: "its controller"},
			need{groups: extensionsGroup, resource: resource + "/status", verbs: "patch", purpose: "its controller"})
	}
	controlPlane := w.uses(controllerPackage + "/controlplane/genericactuator")
	if controlPlane || w.uses("pkg/utils/managedresources") {
		needs = append(needs,
			need{groups: []string{"resources.gardener.cloud"}, resource: "managedresources", verbs: "get create patch delete", purpose: "ManagedResources"},
			need{groups: coreGroup, resource: "secrets", verbs: "get create patch delete", purpose: "ManagedResources"})
	}
	if controlPlane || w.uses("extensions/pkg/util/secret/manager") {
		needs = append(needs, need{groups: coreGroup, resource: "secrets", verbs: "get list create patch delete", purpose: "certificates"})
	}
	if w.uses("extensions/pkg/terraformer") {
		needs = append(needs,
			need{groups: coreGroup, resource: "configmaps", verbs: "get patch delete", purpose: "Terraform's remains"},
			need{groups: coreGroup, resource: "secrets", verbs: "get patch delete", purpose: "Terraform's remains"},
			need{groups: coreGroup, resource: "pods", verbs: "list", purpose: "Terraform's remains"})
	}
	if w.uses(controllerPackage + "/worker/genericactuator") {
		for resource := range strings.FieldsSeq("machineclasses machinedeployments machinesets machines") {
			needs = append(needs, need{groups: []string{"machine.sapcloud.io"}, resource: resource, verbs: "get list watch create patch delete", purpose: "Workers"})
		}
		needs = append(needs,
			need{groups: []string{"apps"}, resource: "deployments", verbs: "get patch", purpose: "Workers"},
			need{groups: coreGroup, resource: "pods", verbs: "list delete", purpose: "Workers"})
	}
	return needs
}

func (w *wiring) checkPermissions(charts []*chart) (found []Finding) {
	for _, c := range charts {
		granted, unread := c.rules()
		for _, file := range unread {
			found = append(found, Finding{file, "a role's rules cannot be read without rendering it, so it may grant some of what follows"})
		}
		for _, n := range w.needsOf(c, granted) {
			lacking := slices.DeleteFunc(strings.Fields(n.verbs), func(verb string) bool {
				return slices.ContainsFunc(granted, func(r rule) bool { return r.allows(n, verb) })
			})
			finding := Finding{strings.TrimSuffix(n.resource+"."+n.groups[0], "."), fmt.Sprintf("grant %s, for %s (%s)", strings.Join(lacking, ", "), n.purpose, c.dir)}
			if len(lacking) > 0 && !slices.Contains(found, finding) {
				found = append(found, finding)
			}
		}
	}
	return found
}

// rule is a rule of a role. Its lists hold the items of all branches of the template.
type rule struct {
	lists map[string][]string
	local bool
}

func (r rule) allows(n need, verb string) bool {
	has := func(list, item string) bool {
		return slices.Contains(r.lists[list], item) || slices.Contains(r.lists[list], "*")
	}
	names := r.lists["resourceNames"]
	named := len(names) == 0 || !slices.Contains([]string{"create", "list", "watch"}, verb) && (n.name == "" || slices.Contains(names, n.name))
	return named && (n.local || !r.local) && has("verbs", verb) && has("resources", n.resource) &&
		slices.ContainsFunc(n.groups, func(group string) bool { return has("apiGroups", group) })
}

var (
	roleKind   = regexp.MustCompile(`(?m)^kind: *["']?(Cluster)?Role["']? *$`)
	rulesBlock = regexp.MustCompile(`(?m)^rules:(.*(?:\n[ -].*)*)`)
)

// rules returns the rules of all the chart's roles, and the files in which some are not plain to see.
func (c *chart) rules() (rules []rule, unread []string) {
	for _, file := range slices.Sorted(maps.Keys(c.documents)) {
		for _, document := range c.documents[file] {
			kind, block := roleKind.FindStringSubmatch(document), rulesBlock.FindStringSubmatch(document)
			if kind == nil || block == nil {
				continue
			}
			items := itemsOf(block[1])
			if len(items) == 0 {
				unread = append(unread, file)
			}
			for _, item := range items {
				rules = append(rules, rule{listsOf(item), kind[1] == ""})
			}
		}
	}
	return rules, slices.Compact(unread)
}

// itemsOf returns nothing for text that is no list.
func itemsOf(text string) []*yaml.Node {
	documents, _ := yamlfile.Nodes([]byte(text), yamlfile.Limits{Text: maxFileSize, Values: 250_000})
	if len(documents) == 0 || documents[0].Content[0].Kind != yaml.SequenceNode {
		return nil
	}
	return documents[0].Content[0].Content
}

// listsOf reads a mapping of lists, whose keys may repeat.
func listsOf(mapping *yaml.Node) map[string][]string {
	lists := map[string][]string{}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key := mapping.Content[i].Value
		for _, item := range mapping.Content[i+1].Content {
			lists[key] = append(lists[key], item.Value)
		}
	}
	return lists
}
