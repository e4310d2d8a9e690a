package port

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// BuiltInFlags are the flags of Gardener's library that every extension on Trellis accepts.
var BuiltInFlags = strings.Fields(`
	kubeconfig master version log-level log-format metrics-bind-address health-bind-address
	leader-election leader-election-id leader-election-namespace
	controllers disable-controllers extension-classes ignore-operation-annotation
	max-concurrent-reconciles healthcheck-max-concurrent-reconciles heartbeat-namespace heartbeat-renew-interval-seconds
	gardener-version self-hosted-shoot-cluster autonomous-shoot-cluster
	disable-webhooks webhook-config-mode webhook-config-url webhook-config-namespace webhook-config-owner-namespace
	webhook-config-service-port webhook-config-server-host webhook-config-server-port webhook-config-cert-dir`)

func (w *wiring) checkFlags(charts []*chart) (found []Finding) {
	if len(charts) == 0 {
		return []Finding{{"no chart", "none in this folder runs the extension, so flags and permissions were not checked"}}
	}
	for _, c := range charts {
		for _, flag := range slices.Sorted(maps.Keys(c.args)) {
			if advice := w.adviceFor(flag); advice != "" {
				found = append(found, Finding{"--" + flag, advice + " (" + c.dir + ")"})
			}
		}
	}
	return found
}

// adviceFor is empty for a flag that goes on working.
func (w *wiring) adviceFor(flag string) string {
	if slices.Contains(BuiltInFlags, flag) || w.literals[flag] {
		return ""
	}
	if name, ok := strings.CutSuffix(flag, "-max-concurrent-reconciles"); ok {
		if w.knowsController(name) {
			return ""
		}
		return fmt.Sprintf("add %q to the `controller.Options.Aliases` of the controller that it is for; if there is none, remove it", name)
	}
	for _, prefix := range w.prefixes {
		if rest, ok := strings.CutPrefix(flag, prefix); ok && w.literals[rest] {
			return "add it to `app.App.Flags` under this full name, since nothing adds the prefix any more"
		}
	}
	return "neither the source nor Gardener's library defines it; if another library does, add it to `app.App.Flags`, and else remove it"
}

// knowsController reports whether a name is a default one, or one that a half-done port already has.
func (w *wiring) knowsController(name string) bool {
	return slices.Contains(append(w.kinds(), "*", "heartbeat", "healthcheck"), name) || w.ported && (w.literals[name] || slices.Contains(allKinds, name))
}

var allKinds = strings.Fields(`backupbucket backupentry bastion containerruntime controlplane dnsrecord extension infrastructure
	network operatingsystemconfig selfhostedshootexposure worker`)

func (w *wiring) checkControllers(charts []*chart) (found []Finding) {
	names := slices.Clone(w.switches)
	for _, c := range charts {
		for _, value := range slices.Concat(c.args["controllers"], c.args["disable-controllers"]) {
			names = append(names, strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(`,"']`, r) })...)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		switch {
		case w.knowsController(name) || strings.Contains(name, computed):
		case slices.Contains(w.switches, name):
			found = append(found, Finding{name, "make it that controller's `controller.Options.Name`, or --controllers and --disable-controllers refuse it"})
		default:
			found = append(found, Finding{name, "a chart names it, but the source has no such controller; add it to a `controller.Options.Aliases`, or remove it"})
		}
	}
	for _, specType := range slices.Sorted(maps.Keys(w.finalizers)) {
		found = append(found, Finding{"type " + specType, fmt.Sprintf(
			"set `controller.Options.Finalizer` to extensions.gardener.cloud/%s, or the objects that exist can never be deleted", w.finalizers[specType])})
	}
	return found
}
