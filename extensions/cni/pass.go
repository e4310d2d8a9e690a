package cni

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/extensions/cni/internal/release"
	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// pass is one Reconcile of a cluster that is up.
type pass struct {
	*offer
	registry string
	network  *network
	settings settings.Settings
	release  *release.Release

	// These are the plan.
	history release.History
	owner   ownerValues
	version *semver.Version
	values  values.Values
	// releaseIsLegacy says that another's release has our name, and is expected to go with a legacy object.
	releaseIsLegacy bool
	// usedUp are the annotations that the plan acts on, and that go when it has been carried out.
	usedUp []string
}

func (p *pass) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		p.readHistory, p.readOwnerValues, p.chooseVersion, p.computeValues, p.guard, // These only read.
		p.removeLegacy, p.converge, p.seedOwnerValues, p.removeAnnotations,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) readHistory(ctx context.Context) (err error) {
	if p.history, err = p.release.History(ctx); err != nil {
		return err
	}
	if p.history.Running == nil || p.history.Last.Ours || p.release.Adopt {
		return nil
	}
	if p.releaseIsLegacy, err = p.hasLegacy(ctx); p.releaseIsLegacy || err != nil {
		p.history = release.History{}
		return err
	}
	return misconfigured(fmt.Errorf("the Helm release %s was not made by Trellis, or has been let go; to take it over, %s", p.release, p.release.HowToAdopt()))
}

// chooseVersion never upgrades a cluster just because the repository has grown.
func (p *pass) chooseVersion(ctx context.Context) (err error) {
	switch {
	case p.settings.Version != nil:
		p.version = p.settings.Version
	case p.offer.version != nil:
		p.version = p.offer.version
	case p.history.Running != nil:
		p.version = p.history.Running.Version
		if err := p.CheckVersion(p.version); err != nil {
			return misconfigured(fmt.Errorf("the running %w in providerConfig.version", err))
		}
	default:
		p.version, err = p.charts.Newest(ctx, p.Chart, p.CheckVersion)
		err = p.turnToCluster(ctx, err)
	}
	return err
}

func (p *pass) computeValues(context.Context) (err error) {
	p.values, err = p.Values(plugin.Request{Settings: p.settings, Version: p.version, Registry: p.registry, Owner: p.owner.tree})
	return misconfigured(err)
}

func (p *pass) converge(ctx context.Context) (err error) {
	if p.release.UpToDate(p.history.Last, p.version, p.values) {
		err = p.release.Repair(ctx, p.history.Last, func() (release.Charts, error) { return p.loadCharts(ctx) })
	} else {
		err = p.deploy(ctx)
	}
	if err == nil {
		p.network.Status.IPFamilies = p.settings.Families
	}
	return err
}

func (p *pass) deploy(ctx context.Context) error {
	loaded, err := p.loadCharts(ctx)
	if err != nil {
		return err
	}
	return p.release.Deploy(ctx, p.history, loaded, p.values, p.owner.text)
}

func (p *pass) loadCharts(ctx context.Context) (loaded release.Charts, err error) {
	loaded.Main, err = p.charts.Chart(ctx, p.Chart, p.version)
	if name := p.CRDChart(p.version); err == nil && name != "" {
		loaded.CRDs, err = p.charts.Chart(ctx, name, p.version)
	}
	return loaded, p.turnToCluster(ctx, err)
}

// turnToCluster keeps a repository that has answered from being blamed if the cluster then times out.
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
