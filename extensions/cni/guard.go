package cni

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/trellis-kit/trellis/pkg/operation"
)

// guard holds back changes that break a live network. The annotation that allows them is good for one.
func (p *pass) guard(context.Context) error {
	running := p.history.Running
	if running == nil {
		return nil
	}
	var risks []string
	if skipsMinor(running.Version, p.version) {
		risks = append(risks, fmt.Sprintf("going from version %s to %s is more than one minor version", running.Version, p.version))
	}
	wanted, used := p.settings.PodCIDRs(), p.PodCIDRs(running.Values)
	if len(used) == 0 { // Only an adopted release leaves them to be found out at run time.
		risks = append(risks, fmt.Sprintf("the running release does not name its pod CIDRs, and they would be %s", wanted))
	}
	if lost := slices.DeleteFunc(used, func(cidr netip.Prefix) bool { return slices.Contains(wanted, cidr) }); len(lost) > 0 {
		risks = append(risks, fmt.Sprintf("the pod CIDRs would be %s, without the running %s", wanted, lost))
	}
	switch allowed, _ := operation.Switch(p.network, annotationAllowUnsafe); {
	case len(risks) == 0:
	case allowed:
		p.usedUp = append(p.usedUp, annotationAllowUnsafe)
	default:
		return misconfigured(fmt.Errorf("%s, which can break the running network; undo the change, or annotate the Network with %s=true",
			strings.Join(risks, ", and "), annotationAllowUnsafe))
	}
	return nil
}

func skipsMinor(from, to *semver.Version) bool {
	return from.Major() != to.Major() || from.Minor() > to.Minor()+1 || to.Minor() > from.Minor()+1
}
