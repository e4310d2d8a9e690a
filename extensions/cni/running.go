package cni

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/trellis-kit/trellis/extensions/cni/internal/release"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// findRunning looks at the cluster's objects, unless what runs is ours.
func (p *pass) findRunning(ctx context.Context) error {
	running := p.history.Running
	stranger := running != nil && !p.history.Last.Ours
	switch {
	case stranger && p.mayAdopt():
	case stranger && len(p.legacyFound) > 0: // It is expected to go with them.
		p.history, p.noted, p.releaseIsLegacy = release.History{}, nil, true
		return nil
	case stranger:
		return misconfigured(fmt.Errorf("the Helm release %s was not made by Trellis, or has been let go; %w", p.release, release.ErrNotAdopted))
	case running != nil && running.Ours, len(p.legacyFound) > 0:
		return nil
	}
	if err := p.takeSurvey(ctx); err != nil {
		return err
	}
	p.adopting = running != nil || len(p.survey.Values) > 0
	return nil
}

func (p *pass) mayAdopt() bool { return p.release.Adopt || p.release.AdoptIfEqual }

func (p *pass) takeSurvey(ctx context.Context) error {
	if p.survey != nil {
		return nil
	}
	survey, err := p.release.Survey(ctx)
	p.survey = &survey
	return err
}

// runningVersion is nil if nothing runs, or its version cannot be told.
func (p *pass) runningVersion() *semver.Version {
	if p.history.Running != nil {
		return p.history.Running.Version
	}
	if p.adopting {
		for _, agent := range p.survey.Agents {
			if agent.CNI == p.Type && agent.Version != nil {
				return agent.Version
			}
		}
	}
	return nil
}

// runningValues are those of Helm's record, and over them what the objects have been seen to say.
func (p *pass) runningValues() (running values.Values) {
	if p.history.Running != nil {
		running = p.history.Running.Values
	}
	if p.survey != nil {
		return values.Merge(running, p.survey.Values)
	}
	return running
}

func (p *pass) runs() bool { return p.history.Running != nil || p.adopting }

// otherAgents returns the CNIs beside which the rollout would put a second one.
func (p *pass) otherAgents(rollout *release.Rollout) (others []string, err error) {
	if p.history.Running != nil && !p.adopting {
		return nil, nil
	}
	var twins []string
	for _, agent := range p.survey.Agents {
		switch operated := slices.Contains(slices.Concat(p.Agents, p.Predecessors), agent.NamespacedName); {
		case agent.CNI != p.Type:
			others = append(others, agent.String())
		case agent.Stray:
			return nil, p.refuseTwins(agent.String())
		case operated && !p.mayAdopt():
			return nil, misconfigured(fmt.Errorf("the cluster runs %s already; %w", agent, release.ErrNotAdopted))
		case operated, rollout.Rendered().Get("", agent.Kind, agent.Namespace, agent.Name) != nil:
			return nil, nil // Whatever else there is runs beside it already.
		default:
			twins = append(twins, agent.String())
		}
	}
	if len(twins) > 0 {
		return nil, p.refuseTwins(twins...)
	}
	return others, nil
}

// refuseTwins refuses to install a CNI beside another installation of the same one. No annotation allows that, since
// both would need the same cluster roles and the same files on each node.
func (p *pass) refuseTwins(twins ...string) error {
	return misconfigured(fmt.Errorf("the cluster runs %s already, which this Network cannot take over: the chart would make a second one in the namespace %s. "+
		"Leave it to what installed it, or remove it first, which cuts off every pod", release.Abridge(twins), p.Namespace))
}

// refusal returns why the API server would not take the rollout. If the cure is to delete the DaemonSet of a CNI that
// is being adopted, it adds the settings that only this DaemonSet holds, which would be lost with it.
func (p *pass) refusal() error {
	err := p.rollout.Refusal
	if !errors.Is(err, release.ErrSelector) || !p.adopting || p.history.Running != nil {
		return err
	}
	config, _ := json.Marshal(values.Values{"version": p.version.Original(), "values": p.ReadFromAgent(p.lineage.Kept)})
	return fmt.Errorf("%w. First add to providerConfig what only it tells: %s", err, config)
}
