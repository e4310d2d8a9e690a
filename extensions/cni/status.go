package cni

import (
	"context"
	"errors"
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/trellis-kit/trellis/extensions/cni/internal/release"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// conditionApplied is there only while it is False.
const conditionApplied gardencorev1beta1.ConditionType = "SettingsApplied"

// providerStatus is what runs.
type providerStatus struct {
	Version  string `json:"version"`
	Revision int    `json:"revision"`
	// LastHealthyRevision is where the annotation's last-healthy leads.
	LastHealthyRevision int `json:"lastHealthyRevision,omitempty"`
}

func (p *pass) reportRunning() error {
	running := p.history.Running
	if !running.Deployed() || !running.Ours {
		return nil
	}
	status := providerStatus{Version: running.Version.Original(), Revision: running.Number, LastHealthyRevision: p.healthy}
	return errors.Join(actuator.SetProviderStatus(p.network, status), actuator.SetState(p.network, status))
}

// restoreStatus brings back what a move has left behind, from its copy in the state.
func restoreStatus(obj *network) error {
	status, err := actuator.State[providerStatus](obj)
	if err != nil || status.Revision == 0 {
		return nil //nolint:nilerr // The state may be another extension's, and the next pass reads the release.
	}
	return actuator.SetProviderStatus(obj, status)
}

// reportSettings says what was asked for and has no effect.
func (p *pass) reportSettings(context.Context) error {
	p.network.Status.IPFamilies = p.settings.Families
	var reason string
	var findings []string
	if overridden := p.result.Overridden; len(overridden) > 0 {
		cure := "Remove them, or use providerConfig's own fields."
		if p.lineage.Frozen {
			cure = "The release keeps what an earlier trellis-cni gave it; some take effect with its next revision, which any providerConfig.values brings about."
		}
		reason, findings = "ValuesOverridden", append(findings, fmt.Sprintf("These values are overridden or dropped: %s. %s", release.Abridge(overridden), cure))
	}
	if unsupported := p.result.Unsupported; len(unsupported) > 0 {
		reason, findings = "NotSupported", append(findings, fmt.Sprintf("These fields of providerConfig are not supported, and ignored: %s.", strings.Join(unsupported, ", ")))
	}
	if pending := p.settings.Pending; pending != "" && len(p.settings.Families) == 1 {
		reason, findings = "NodesNotMigrated", append(findings, fmt.Sprintf("%s waits for the Shoot's constraint %s.", pending, gardencorev1beta1.ShootDualStackNodesMigrationReady))
	}
	p.reportUnapplied(reason, strings.Join(findings, " "))
	return nil
}

func (p *pass) reportUnapplied(reason, message string) {
	if message == "" {
		actuator.RemoveCondition(p.network, conditionApplied)
		return
	}
	actuator.SetCondition(p.network, gardencorev1beta1.Condition{Type: conditionApplied, Status: gardencorev1beta1.ConditionFalse, Reason: reason, Message: message})
}
