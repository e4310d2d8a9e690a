package cni

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/extensions/cni/internal/release"
	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// guard holds back changes that break a live network. The annotation that allows them is good for one.
func (p *pass) guard(otherCNIs []string) error {
	risks, disruptions := p.assess()
	if p.guardModes || p.adopting || p.unfreezeDisrupts {
		risks = append(risks, disruptions...)
	}
	if len(otherCNIs) > 0 {
		risk := fmt.Sprintf("the cluster runs %s already, and %s would be a second CNI", release.Abridge(otherCNIs), p.Type)
		risks, p.disruptive = append(risks, risk), append(p.disruptive, actuator.Change{Action: actuator.ChangeUpdate, Target: "the pod network", Disruption: risk})
	}
	resumed := p.history.Last != nil && !p.history.Last.Deployed() // The try that broke off may have made the change.
	switch allowed, _ := operation.Switch(p.network, annotationAllowUnsafe); {
	case allowed && (len(risks) > 0 || resumed):
		p.usedUp = append(p.usedUp, annotationAllowUnsafe)
	case len(risks) > 0:
		return misconfigured(fmt.Errorf("%s, which can break the running network; make the Network match what runs, or annotate it with %s=true",
			strings.Join(risks, ", and "), annotationAllowUnsafe))
	}
	return nil
}

// assess compares the network that runs with the one that the rollout has rendered. Risks are always guarded.
func (p *pass) assess() (risks, disruptions []string) {
	if !p.runs() {
		return nil, nil
	}
	if from := p.runningVersion(); from != nil && skipsMinor(from, p.version) {
		risks = append(risks, fmt.Sprintf("going from version %s to %s is more than one minor version", from, p.version))
	}
	running, next := p.Shape(p.runningValues()), p.Shape(p.rollout.Values, p.Observe(p.rollout.Rendered()))
	risks, disruptions = append(risks, p.lostAddresses(running, next)...), running.Disruptions(next)
	p.noteDisruption(running, next, slices.Concat(risks, disruptions))
	return risks, disruptions
}

func (p *pass) noteDisruption(running, next plugin.Shape, findings []string) {
	if len(findings) > 0 {
		p.disruptive = append(p.disruptive, actuator.Change{
			Action: actuator.ChangeUpdate, Target: "the pod network", Before: describe(running), After: describe(next),
			Disruption: strings.Join(findings, ", and ") + "; pods can lose their connections until they are recreated",
		})
	}
}

func (p *pass) lostAddresses(running, next plugin.Shape) (risks []string) {
	dropped := p.settings.Dropped // Gardener takes a Shoot back to IPv4 by itself.
	lost := slices.DeleteFunc(slices.Clone(running.PodCIDRs), func(cidr netip.Prefix) bool {
		return slices.Contains(next.PodCIDRs, cidr) || settings.FamilyOf(cidr) == dropped && len(running.Families) > 1
	})
	switch {
	case running.Unpooled && p.adopting: // Its pool is not in use, so only the families tell.
		for _, family := range running.Families {
			if family != dropped && !slices.Contains(next.Families, family) {
				risks = append(risks, fmt.Sprintf("pods would get no more %s addresses", family))
			}
		}
	case running.Unpooled && len(running.PodCIDRs) == 0:
	case len(running.PodCIDRs) == 0: // Only another's release leaves them to be found out at run time.
		risks = append(risks, fmt.Sprintf("the running release does not name its pod CIDRs, and they would be %s", next.PodCIDRs))
	case len(lost) > 0:
		risks = append(risks, fmt.Sprintf("the pod CIDRs would be %s, without the running %s", next.PodCIDRs, lost))
	}
	return risks
}

func describe(shape plugin.Shape) (text string) {
	if !shape.Unpooled {
		text = fmt.Sprintf("pod CIDRs: %s\n", shape.PodCIDRs)
	}
	for _, name := range slices.Sorted(maps.Keys(shape.Modes)) {
		text += name + ": " + shape.Modes[name] + "\n"
	}
	return text
}

func skipsMinor(from, to *semver.Version) bool {
	return from.Major() != to.Major() || from.Minor() > to.Minor()+1 || to.Minor() > from.Minor()+1
}
