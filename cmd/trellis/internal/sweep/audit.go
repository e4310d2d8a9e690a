package sweep

import (
	"reflect"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
)

// The sweep plays another controller, which puts a label, an annotation, a finalizer and a condition on the object.
const (
	bystander          = "sweep.trellis.dev/bystander"
	bystanderCondition = "Bystander"
)

type guarantee int

const (
	noLostRequest guarantee = iota + 1
	noLeak
	nothingMovedIsDestroyed
	trueStatus
	othersDataSurvives
	noHotLoop
)

func (g guarantee) String() string {
	titles := [...]string{"No request is lost", "Nothing leaks", "Nothing moved is destroyed", "Status is true", "Others' data survives", "No hot loops"}
	return titles[g-1]
}

// finding is a broken guarantee. It ends a story as an error does, but the sweep goes on.
type finding struct {
	guarantee   guarantee
	cause, cure string
	// things are those of the outside world that it is about.
	things []string
}

func (f *finding) Error() string { return f.guarantee.String() + ": " + f.cause }

func broken(g guarantee, cause, cure string, things ...string) error {
	return &finding{g, cause, cure, things}
}

// auditWrite checks a write of the extension, given the stored object before and after it. after is nil if the object
// is gone. The rules are only those that gardenlet relies on, so that an extension on any library can pass. The test
// kit's own tests hold Trellis to stricter ones.
func auditWrite(before, after *inventory.Object) error {
	if err := auditFinalizers(before, after); err != nil || after == nil {
		return err
	}
	switch next := after.Last(); {
	case contract.Request(before) == constants.GardenerOperationWaitForState && (next != before.Last() || contract.Request(after) != contract.Request(before)):
		return broken(nothingMovedIsDestroyed, "It began to work while the object waited for its state.", "Do nothing at wait-for-state.")
	case isMigrating(before) && !isMigrating(after):
		return broken(nothingMovedIsDestroyed, "It began another operation on an object that was being migrated.", "Let an unfinished Migrate outrank all else.")
	}
	if lost := othersData(before, after); lost != "" {
		return broken(othersDataSurvives, "It changed "+lost+".", "Patch only what is the extension's own, under the object's resourceVersion.")
	}
	return nil
}

func auditFinalizers(before, after *inventory.Object) error {
	switch released := isHeld(before) && !isHeld(after); {
	case contract.Migrated(before): // Gardener's library takes everyone's finalizers off.
	case released && contract.Leaving(before):
		return broken(nothingMovedIsDestroyed, "It removed its finalizer before the Migrate had succeeded.", "Record the success first.")
	case released && before.GetDeletionTimestamp() == nil:
		return broken(noLeak, "It removed its finalizer from an object that is not being deleted.", "Keep it until Delete or Migrate has succeeded.")
	case slices.Contains(finalizersOf(before), bystander) && !slices.Contains(finalizersOf(after), bystander):
		return broken(othersDataSurvives, "It removed another controller's finalizer.", "Remove only the extension's own.")
	}
	return nil
}

func othersData(before, after *inventory.Object) string {
	switch {
	case !reflect.DeepEqual(before.Object["spec"], after.Object["spec"]):
		return "the spec"
	case before.GetLabels()[bystander] != after.GetLabels()[bystander]:
		return "another controller's label"
	case before.GetAnnotations()[bystander] != after.GetAnnotations()[bystander]:
		return "another controller's annotation"
	case !reflect.DeepEqual(contract.Condition(before, bystanderCondition), contract.Condition(after, bystanderCondition)):
		return "another controller's condition"
	}
	return ""
}

// auditSuccess judges an object whose create, reconcile or restore has ended.
func auditSuccess(obj *inventory.Object) error {
	switch status := obj.GetExtensionStatus(); {
	case !isHeld(obj):
		return broken(noLeak, "It reported success, and the object has no finalizer of its own.", "Store a finalizer before anything is made.")
	case status.GetObservedGeneration() != obj.GetGeneration():
		return broken(trueStatus, "It reported success, and observedGeneration is not the object's generation.", "Write the generation that was applied along with the outcome.")
	case status.GetLastError() != nil:
		return broken(trueStatus, "It reported success, and left lastError standing.", "Clear lastError along with the outcome.")
	}
	return nil
}

// serves reports whether a write has recorded the operation's success.
func serves(op Operation, before, after *inventory.Object) bool {
	if after == nil || after.Last() == before.Last() || !hasSucceeded(after) {
		return false
	}
	if op.moves() {
		return strings.EqualFold(string(after.Last().Type), string(op))
	}
	return !isMigrating(after)
}

func hasSucceeded(obj *inventory.Object) bool {
	return obj.Last().State == gardencorev1beta1.LastOperationStateSucceeded
}

func isMigrating(obj *inventory.Object) bool {
	return obj.Last().Type == gardencorev1beta1.LastOperationTypeMigrate
}

func finalizersOf(obj *inventory.Object) []string {
	if obj == nil {
		return nil
	}
	return obj.GetFinalizers()
}

// isHeld reports whether the object has a finalizer of the extension's.
func isHeld(obj *inventory.Object) bool {
	return slices.ContainsFunc(finalizersOf(obj), func(name string) bool { return name != bystander })
}

func summary(obj *inventory.Object) string {
	if obj == nil {
		return "gone"
	}
	parts := []string{"no operation yet"}
	if last := obj.Last(); last.Type != "" {
		parts[0] = last.String()
	}
	if request := contract.Request(obj); request != "" {
		parts = append(parts, "request "+request)
	}
	if !isHeld(obj) {
		parts = append(parts, "no finalizer")
	}
	return strings.Join(parts, ", ")
}
