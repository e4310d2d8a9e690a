package cni

import (
	"cmp"
	"context"
	"slices"

	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

func (p *pass) computeValues(context.Context) (err error) {
	if pending := p.settings.Pending; pending != "" && (!p.runs() || !slices.Contains(p.Shape(p.runningValues()).Families, pending)) {
		p.settings = p.settings.WithoutPending()
	}
	p.lineage = p.inheritedLineage()
	p.lineage.Kept = values.Merge(p.lineage.Kept, p.owner.credentials)
	if err := values.Check(p.lineage.Kept); err != nil { // The cluster's owner can write Helm's records.
		return badValues("the release "+p.release.String(), err)
	}
	if err := p.compute(); err != nil {
		return err
	}
	if p.lineage.Frozen {
		if err := p.unfreezeIfChanged(); err != nil {
			return err
		}
	}
	if p.adopting {
		return p.keepWhatRuns()
	}
	return nil
}

func (p *pass) inheritedLineage() (lineage plugin.Lineage) {
	switch {
	case p.noted != nil:
		lineage = p.noted.Notes.Lineage
	case p.runs():
		lineage.Origin = plugin.Adopted
	default:
		lineage.Origin = plugin.Installed
	}
	if !p.history.Running.Deployed() && lineage.Origin == plugin.Installed { // Nothing has run yet.
		lineage.FirstVersion = nil
		return lineage
	}
	lineage.FirstVersion = cmp.Or(lineage.FirstVersion, p.runningVersion())
	return lineage
}

func (p *pass) compute() (err error) {
	request := plugin.Request{Settings: p.settings, Version: p.version, Registry: p.registry, Owner: p.owner.tree, Lineage: p.lineage}
	if p.noted != nil {
		request.Running = p.noted.Values
	}
	p.result, err = p.Values(request)
	return misconfigured(err)
}

// unfreezeIfChanged handles a release that the first trellis-cni made. It keeps exactly that version's values, so that
// upgrading the extension rolls no pods. Once it needs a new revision for another reason, it gets today's values.
func (p *pass) unfreezeIfChanged() error {
	frozen := p.result.Values
	if len(p.settings.Values) == 0 && p.version.Equal(p.noted.Version) && values.Equal(frozen, p.noted.Values) {
		return nil
	}
	p.lineage.Frozen = false
	err := p.compute()
	p.unfreezeDisrupts = len(p.Shape(frozen).Disruptions(p.Shape(p.result.Values))) > 0
	return err
}

// keepWhatRuns saves the settings of a CNI that is being adopted as a layer beneath the owner's values, so that they
// outlast later upgrades.
func (p *pass) keepWhatRuns() error {
	running := p.survey.Values
	if p.noted == nil { // The owner's values may have come from elsewhere than the release.
		running = p.runningValues()
	}
	kept := p.Keep(running, p.result.Values, p.owner.tree)
	if err := values.Check(kept); err != nil {
		return badValues("the running objects", err)
	}
	if len(kept) == 0 {
		return nil
	}
	p.lineage.Kept, p.lineage.Frozen = values.Merge(p.lineage.Kept, kept), false
	return p.compute()
}
