package operation_test

import (
	"encoding/json"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/operation"
)

const finalizer = "example.test/ours"

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// facts is a situation, spelled briefly.
type facts struct {
	Request operation.Name
	// Last is lastOperation, as in "Create/Error".
	Last string

	Bastion, NoFinalizer, Deleted, SpecChanged, Paused, ForceAnnotation bool
	NoCluster, ShootFailed, ShootForced                                 bool
	FollowSpec, Moved, Resync                                           bool
}

func (f facts) object() actuator.Object {
	var obj actuator.Object = &extensionsv1alpha1.DNSRecord{}
	if f.Bastion {
		obj = &extensionsv1alpha1.Bastion{}
	}
	obj.SetName("subject")
	obj.SetGeneration(1)
	if !f.SpecChanged {
		obj.GetExtensionStatus().SetObservedGeneration(1)
	}
	if !f.NoFinalizer {
		obj.SetFinalizers([]string{finalizer})
	}
	if f.Deleted {
		obj.SetDeletionTimestamp(&metav1.Time{Time: noon})
	}
	obj.SetAnnotations(map[string]string{
		"gardener.cloud/operation":      string(f.Request),
		operation.AnnotationPaused:      jsonOf(f.Paused),
		operation.AnnotationForceDelete: jsonOf(f.ForceAnnotation),
	})
	if operationType, state, ok := strings.Cut(f.Last, "/"); ok {
		obj.GetExtensionStatus().SetLastOperation(&gardencorev1beta1.LastOperation{
			Type: gardencorev1beta1.LastOperationType(operationType), State: gardencorev1beta1.LastOperationState(state),
			LastUpdateTime: metav1.NewTime(noon),
		})
	}
	return obj
}

func (f facts) cluster() *cluster.Cluster {
	if f.NoCluster {
		return nil
	}
	var shoot gardencorev1beta1.Shoot
	shoot.Annotations = map[string]string{"confirmation.gardener.cloud/force-deletion": jsonOf(f.ShootForced)}
	if f.ShootFailed {
		shoot.Status.LastOperation = &gardencorev1beta1.LastOperation{State: gardencorev1beta1.LastOperationStateFailed}
	}
	return cluster.New(&extensionsv1alpha1.Cluster{Spec: extensionsv1alpha1.ClusterSpec{Shoot: runtime.RawExtension{Raw: []byte(jsonOf(shoot))}}})
}

func (f facts) decide() operation.Decision {
	return operation.Decide(f.object(), f.cluster(), operation.Facts{
		Finalizer: finalizer, ShootNamespace: true, FollowSpec: f.FollowSpec, NamespaceMoved: f.Moved, Resync: f.Resync,
	})
}

// spell gives "Call Delete forced", "Release Migrate" or "Wait Paused".
func spell(d operation.Decision) string {
	switch {
	case d.Action == operation.ActionWait:
		return "Wait " + string(d.Reason)
	case d.Force:
		return "Call Delete forced"
	case d.Resync:
		return "Call Reconcile as resync"
	}
	return string(d.Action) + " " + string(d.Type)
}

func jsonOf[T any](value T) string {
	raw, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(raw)
}
