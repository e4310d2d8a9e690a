package contract

import (
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AnnotationMovedTo marks a Namespace that another cluster has taken over.
const AnnotationMovedTo = "trellis.dev/moved-to"

// AnnotationRelease with any value is how "trellis release" asks an extension to let go of an object as if it were
// deleted under the policy orphan. The object is deleted only once the finalizer is off, because an extension that
// does not know the policy would take a deletion for an order to destroy.
const AnnotationRelease = "trellis.dev/release"

// Releasing reports whether the object carries [AnnotationRelease].
func Releasing(obj metav1.Object) bool {
	_, asked := obj.GetAnnotations()[AnnotationRelease]
	return asked
}

// IsShootNamespace reports whether a Namespace is labelled as a shoot's.
func IsShootNamespace(namespace metav1.Object) bool {
	return namespace.GetLabels()[constants.GardenRole] == constants.GardenRoleShoot
}

// MovedTo returns the cluster that has taken a Namespace over. An empty mark counts too.
func MovedTo(namespace metav1.Object) (cluster string, moved bool) {
	cluster, moved = namespace.GetAnnotations()[AnnotationMovedTo]
	return cluster, moved
}

// Request returns the object's request, or "" for one that is unknown or that its kind does not have.
func Request(obj extensionsv1alpha1.Object) string {
	if request := obj.GetAnnotations()[constants.GardenerOperation]; Supports(obj, request) {
		return request
	}
	return ""
}

// Supports reports whether the object's kind has the request.
func Supports(obj extensionsv1alpha1.Object, request string) bool {
	switch request {
	case constants.GardenerOperationReconcile, constants.GardenerOperationWaitForState:
		return true
	case constants.GardenerOperationMigrate, constants.GardenerOperationRestore:
		return !TraitsOf(obj).Immovable
	}
	return false
}

// RequestedAt returns the time of the object's last request, or the zero time. A time that status could not hold
// counts as none, since it is copied there.
func RequestedAt(obj metav1.Object) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, obj.GetAnnotations()[constants.GardenerTimestamp])
	if at.UTC().Year() > 9999 {
		return time.Time{}
	}
	return at
}

// Leaving reports whether the object is on the move: from the request to migrate until a Restore begins.
func Leaving(obj extensionsv1alpha1.Object) bool {
	return Request(obj) == constants.GardenerOperationMigrate || LastOperation(obj).Type == gardencorev1beta1.LastOperationTypeMigrate
}

// Migrated reports whether the object's last operation is a Migrate that has succeeded.
func Migrated(obj extensionsv1alpha1.Object) bool {
	last := LastOperation(obj)
	return last.Type == gardencorev1beta1.LastOperationTypeMigrate && last.State == gardencorev1beta1.LastOperationStateSucceeded
}

// LastOperation is zero for an object that has had none.
func LastOperation(obj extensionsv1alpha1.Object) gardencorev1beta1.LastOperation {
	if last := obj.GetExtensionStatus().GetLastOperation(); last != nil {
		return *last
	}
	return gardencorev1beta1.LastOperation{}
}
