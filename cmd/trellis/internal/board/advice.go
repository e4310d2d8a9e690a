package board

import (
	"strings"

	"github.com/trellis-kit/trellis/internal/lab/tether"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// nextStep never gives a command that destroys anything without saying so.
func (b *Board) nextStep(s Subject) (advice, command string) {
	on := " " + s.Row.Ref() + b.session.FlagsIn(s.GetNamespace())
	deleting := !s.Row.Deleting.IsZero()
	switch s.Row.Trouble {
	case ExtensionDown:
		return "start or install the extension again. See what has become of its pods:", "kubectl get pods" + b.session.FlagsIn(s.service.Extension.Lease.Namespace)
	case NotServed:
		return "correct the object, or install an extension for it. See what is served here:", "trellis doctor" + b.session.FlagsIn("")
	case Held:
		return b.lift(s, on)
	case BackendDown:
		return "bring the backend back, or correct its address in the Secret. Then check with:", "trellis reconcile" + on + " --wait"
	case TerminalError, Failing:
		if deleting {
			return "repair what the error names. Or let the object go, and leave standing what it made:", "trellis release" + on
		}
		if s.decide().Reason == operation.Paused || s.Row.Request != "" && s.Row.Request != string(operation.Reconcile) {
			return "repair what the error names, and follow it with:", "trellis status" + on + " --watch"
		}
		return "repair what the error names. Then try at once with:", "trellis reconcile" + on + " --wait"
	case CallRunning, NotPickedUp:
		if e := s.service.Extension; e != nil && strings.Contains(e.Holder, "_") { // A leader's identity begins with its pod's name.
			pod, _, _ := strings.Cut(e.Holder, "_")
			return "see what the extension is busy with:", "kubectl logs " + tether.Quote(pod) + b.session.FlagsIn(e.Lease.Namespace)
		}
		return "look at the extension's log and its backend, and follow it with:", "trellis status" + on + " --watch"
	case Polling:
		return "look in the backend for what the provider waits for, and follow it with:", "trellis status" + on + " --watch"
	case Unhealthy:
		return "repair what the condition names, and see it recover with:", "trellis status" + on + " --watch"
	}
	switch decision := s.decide(); {
	case decision.Reason == operation.Paused:
		return "none, unless the pause is to end:", "trellis resume" + on
	case decision.Type != "":
		return "wait, and follow it with:", "trellis status" + on + " --watch"
	}
	return "none.", ""
}

// lift says how to end what holds the object back.
func (b *Board) lift(s Subject, on string) (advice, command string) {
	switch operation.Reason(s.Row.Waiting) {
	case operation.Paused:
		if decision := s.decide(); !s.Row.Deleting.IsZero() && !decision.Orphan {
			return "end the pause. The deletion then destroys what the object made, which trellis release would leave standing:", "trellis resume" + on
		}
		return "end the pause:", "trellis resume" + on
	case operation.SpecNotRequested:
		return "have the changed spec applied:", "trellis reconcile" + on + " --wait"
	case waitingReleasing, operation.PolicyUnreadable:
		return "let the object go, and leave standing what it made:", "trellis release" + on
	case operation.Released:
		return "look at the controllers that own those finalizers:", "kubectl describe" + on
	case operation.ClusterMissing:
		return "create the namespace's Cluster, or remove its label gardener.cloud/role:", "kubectl describe namespace " + s.GetNamespace() + b.session.FlagsIn("")
	case operation.ShootFailed, operation.ShootUnreadable:
		return "retry or correct the Shoot. See it with:", "kubectl get clusters.extensions.gardener.cloud " + s.GetNamespace() + " -o yaml" + b.session.FlagsIn("")
	case operation.NotOwner, operation.OwnerUnknown:
		return "compare the owner record's value in DNS with the extension's --seed-name. Find the record with:", "trellis status dnsrecord" + b.session.FlagsIn(s.GetNamespace())
	}
	return "finish or abort the namespace's move. See where it stands with:", "trellis doctor" + b.session.FlagsIn(s.GetNamespace())
}
