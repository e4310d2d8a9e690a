package cni

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"

	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/extensions/cni/internal/release"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

const lastHealthy = "last-healthy"

// recallHealthy finds the last revision that was seen healthy. The newest revision's notes say what was known when it
// was made, and the Network's status says what has been seen since.
func (p *pass) recallHealthy() {
	if p.noted != nil {
		p.healthy = p.noted.Notes.Healthy
	}
	if status, err := actuator.ProviderStatus[providerStatus](p.network); err == nil && p.history.Running != nil && status.LastHealthyRevision <= p.history.Last.Number {
		p.healthy = max(p.healthy, status.LastHealthyRevision)
	}
}

// judgeRunning checks the health of the deployed revision before it is replaced, so that last-healthy can lead back to
// it.
func (p *pass) judgeRunning(ctx context.Context) error {
	last := p.history.Last
	if !last.Deployed() || p.healthy == last.Number {
		return nil
	}
	findings, err := p.release.Judge(ctx, last)
	if err == nil && findings.Healthy() {
		p.healthy = last.Number
	}
	return err
}

// decideHold goes back to the revision that the annotation asks for, and from then on only repairs it.
func (p *pass) decideHold(ctx context.Context) error {
	last := p.history.Last
	if p.history.Running == nil || !last.Ours {
		return misconfigured(fmt.Errorf("the Network has no release to go back in; remove the annotation %s", annotationRevision))
	}
	number, err := p.heldRevision(ctx)
	if err != nil {
		return err
	}
	if p.version = last.Version; p.release.Applied(last) && (last.Number == number || last.Notes != nil && last.Notes.Restores == number) {
		return p.findDrift(ctx)
	}
	stored, err := p.release.Revision(ctx, p.history, number)
	if err != nil {
		return err
	} else if stored == nil {
		return misconfigured(fmt.Errorf("the release %s has no revision %d; set the annotation %s to one that 'helm history' lists", p.release, number, annotationRevision))
	}
	if err := p.takeSurvey(ctx); err != nil {
		return err
	}
	notes := release.Notes{Lineage: plugin.Lineage{Origin: plugin.Adopted}, Healthy: p.healthy, Restores: number}
	if stored.Notes != nil {
		notes.Lineage = stored.Notes.Lineage
	} else if p.noted != nil {
		notes.Lineage = p.noted.Notes.Lineage
	}
	p.version, p.rollout = stored.Version, p.release.Restore(p.history, stored, notes)
	p.assess() // This only notes what is disruptive: going back is never guarded.
	if err := p.rollout.Preview(ctx); err != nil {
		return err
	}
	return p.rollout.Refusal
}

func (p *pass) heldRevision(ctx context.Context) (int, error) {
	text := strings.TrimSpace(p.network.Annotations[annotationRevision])
	number, err := strconv.Atoi(text)
	if (err != nil || number < 1) && !strings.EqualFold(text, lastHealthy) {
		return 0, actuator.Terminal(misconfigured(fmt.Errorf("the annotation %s is %q; write %s or the number of a revision", annotationRevision, text, lastHealthy)))
	}
	if p.release.Applied(p.history.Last) {
		if err := p.judgeRunning(ctx); err != nil {
			return 0, err
		}
	}
	switch {
	case number > 0:
		return number, nil
	case p.healthy > 0:
		return p.healthy, nil
	}
	return 0, misconfigured(fmt.Errorf("no revision of the release %s was seen healthy; set the annotation %s to a number that 'helm history' lists, or remove it",
		p.release, annotationRevision))
}

func (p *pass) reportHold(context.Context) error {
	last := p.history.Last
	families := p.Shape(last.Values).Families
	kept := slices.DeleteFunc(p.network.Status.IPFamilies, func(family extensionsv1alpha1.IPFamily) bool { return !slices.Contains(families, family) })
	p.network.Status.IPFamilies = slices.Concat(kept, slices.DeleteFunc(families, func(family extensionsv1alpha1.IPFamily) bool { return slices.Contains(kept, family) }))
	number := last.Number
	if last.Notes != nil && last.Notes.Restores > 0 {
		number = last.Notes.Restores
	}
	p.reportUnapplied("RevisionHeld", fmt.Sprintf("The release is held at revision %d, and neither the spec nor the values are applied. "+
		"To go on, correct them and remove the annotation %s. To go further back, set it to a revision's number.", number, annotationRevision))
	return nil
}
