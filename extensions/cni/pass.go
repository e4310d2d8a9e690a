package cni

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/extensions/cni/internal/release"
	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// pass is one Reconcile or Plan of a cluster that is up. First decide reads the cluster and works out either a repair
// or a new revision. Then Reconcile carries that out with act, and Plan only describes it.
type pass struct {
	*cniType
	registry   string
	guardModes bool
	network    *network
	settings   settings.Settings
	release    *release.Release
	// held says that the Network asks for a stored revision, whatever its spec says.
	held bool

	// These are what is there.
	history release.History
	// noted is the last revision that trellis-cni made, and so has its notes, or nil.
	noted *release.Revision
	// healthy is the last revision that was seen healthy, or 0.
	healthy int
	// survey is what the cluster's objects say. It is nil until it is needed.
	survey *release.Survey
	// adopting says that the CNI runs, and not from a revision of ours.
	adopting bool
	// legacyFound are the legacy objects that must go first.
	legacyFound []client.Object
	// releaseIsLegacy says that another's release has our name, and is expected to go with them.
	releaseIsLegacy bool

	// These are what is wanted.
	owner   ownerValues
	version *semver.Version
	lineage plugin.Lineage
	result  plugin.Result
	// unfreezeDisrupts says that owner's values which the first release overrode now take effect, and change the
	// network's mode.
	unfreezeDisrupts bool

	// These are the plan. It has a drift or a rollout.
	drift   *release.Drift
	rollout *release.Rollout
	// disruptive are the changes that can interrupt the pods' traffic.
	disruptive []actuator.Change
	// usedUp are the annotations that the plan acts on, and that go when it has been carried out.
	usedUp []string
}

func runSteps(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// decide reads the cluster and fills in the plan. It writes nothing.
func (p *pass) decide(ctx context.Context) error {
	if p.held {
		return runSteps(ctx, p.readHistory, p.decideHold)
	}
	return runSteps(ctx, p.readHistory, p.findLegacyObjects, p.findRunning, p.readOwnerValues, p.chooseVersion, p.computeValues, p.compare)
}

// forgetFindings lets the pass decide anew.
func (p *pass) forgetFindings() {
	*p = pass{cniType: p.cniType, registry: p.registry, guardModes: p.guardModes, network: p.network, settings: p.settings, release: p.release, held: p.held}
}

func (p *pass) act(ctx context.Context) error {
	if p.held {
		return runSteps(ctx, p.converge, p.reportHold)
	}
	return runSteps(ctx, p.removeLegacy, p.converge, p.reportSettings, p.seedOwnerValues, p.removeAnnotations)
}

func (p *pass) readHistory(ctx context.Context) (err error) {
	if p.history, err = p.release.History(ctx); err != nil {
		return err
	}
	if p.noted, err = p.release.Noted(ctx, p.history); err != nil {
		return err
	}
	p.recallHealthy()
	return p.reportRunning()
}

// chooseVersion never upgrades a cluster just because the repository has grown.
func (p *pass) chooseVersion(ctx context.Context) (err error) {
	switch running := p.runningVersion(); {
	case p.settings.Version != nil:
		p.version = p.settings.Version
	case p.cniType.version != nil:
		p.version = p.cniType.version
	case running != nil:
		p.version = running
		if err := p.CheckVersion(p.version); err != nil {
			return misconfigured(fmt.Errorf("the running %w in providerConfig.version", err))
		}
	default:
		p.version, err = p.charts.Newest(ctx, p.Chart, p.CheckVersion)
		err = p.turnToCluster(ctx, err)
	}
	return err
}

// compare finds what to repair, or what a new revision would change.
func (p *pass) compare(ctx context.Context) (err error) {
	if p.release.UpToDate(p.history.Last, p.version, p.result.Values) {
		return p.findDrift(ctx)
	}
	if err := runSteps(ctx, p.takeSurvey, p.judgeRunning); err != nil {
		return err
	}
	loaded, err := p.loadCharts(ctx)
	if err != nil {
		return err
	}
	rollout, err := p.release.Render(ctx, p.history, release.Target{
		Charts: loaded, Values: p.result.Values, OwnerValues: p.owner.text, Adopting: p.adopting,
		Notes: release.Notes{Lineage: p.lineage, Healthy: p.healthy},
	})
	if err != nil || len(p.legacyFound) > 0 { // What is in the way may go with them.
		return err
	}
	others, err := p.otherAgents(rollout)
	if err != nil {
		return err
	}
	p.rollout = rollout
	conflict := rollout.Preview(ctx) // The guard runs even so, since a plan shows what it finds.
	return cmp.Or(conflict, p.guard(others), p.refusal())
}

func (p *pass) findDrift(ctx context.Context) (err error) {
	last := p.history.Last
	if p.drift, err = p.release.Drift(ctx, last); err != nil {
		return err
	}
	if p.drift.Healthy {
		p.healthy = last.Number
	}
	if !p.drift.Found() {
		return nil
	}
	observed, err := p.release.Observe(ctx)
	recorded := p.Observe(p.drift.Rendered())
	running, next := p.Shape(last.Values, recorded, observed), p.Shape(last.Values, recorded)
	p.noteDisruption(running, next, append(p.lostAddresses(running, next), running.Disruptions(next)...))
	return err
}

// changes returns as much of the plan as has been made.
func (p *pass) changes() (changes []actuator.Change) {
	for _, legacy := range p.legacyFound {
		changes = append(changes, legacyChange(legacy))
	}
	switch {
	case p.drift != nil:
		changes = slices.Concat(changes, p.disruptive, p.drift.Changes())
	case p.rollout != nil:
		changes = append(changes, p.rolloutChanges()...)
	default:
		return changes
	}
	if !p.held && !p.owner.stored {
		changes = append(changes, p.ownerChange())
	}
	return changes
}

// rolloutChanges puts first what matters most, since an event holds little.
func (p *pass) rolloutChanges() []actuator.Change {
	changes := p.rollout.Changes()
	return slices.Insert(changes, min(1, len(changes)), p.disruptive...)
}

func (p *pass) converge(ctx context.Context) error {
	for _, change := range p.disruptive {
		actuator.Warn(ctx, "DisruptiveChange", "This change is disruptive: "+change.Disruption)
	}
	if p.drift != nil {
		return errors.Join(p.drift.Repair(ctx, func() (release.Charts, error) { return p.loadCharts(ctx) }), p.reportRunning())
	}
	changes := p.rolloutChanges()
	history, err := p.rollout.Deploy(ctx)
	if err != nil {
		return err
	}
	actuator.Report(ctx, changes...)
	p.history = history
	return p.reportRunning()
}

func (p *pass) loadCharts(ctx context.Context) (loaded release.Charts, err error) {
	loaded.Main, err = p.charts.Chart(ctx, p.Chart, p.version)
	if name := p.CRDChart(p.version); err == nil && name != "" {
		loaded.CRDs, err = p.charts.Chart(ctx, name, p.version)
	}
	return loaded, p.turnToCluster(ctx, err)
}

// turnToCluster names the managed cluster as the call's backend again, once the chart repository has answered.
// Otherwise a cluster that then hangs would be counted against the repository, which all Networks share.
func (p *pass) turnToCluster(ctx context.Context, repositoryErr error) error {
	if repositoryErr != nil {
		return repositoryErr
	}
	return actuator.UseBackend(ctx, p.release.Remote.Config().Host)
}

// removeAnnotations fails if one has changed since the call began, so that the new one is not lost.
func (p *pass) removeAnnotations(ctx context.Context) error {
	if len(p.usedUp) == 0 {
		return nil
	}
	var operations []map[string]string
	for _, name := range p.usedUp {
		path := "/metadata/annotations/" + strings.ReplaceAll(name, "/", "~1")
		operations = append(operations,
			map[string]string{"op": "test", "path": path, "value": p.network.Annotations[name]},
			map[string]string{"op": "remove", "path": path})
	}
	patch, err := json.Marshal(operations)
	if err == nil {
		err = actuator.Client(ctx).Patch(ctx, p.network.DeepCopy(), client.RawPatch(types.JSONPatchType, patch))
	}
	if err != nil {
		return fmt.Errorf("removing the annotation %s: %w", strings.Join(p.usedUp, " and "), err)
	}
	return nil
}
