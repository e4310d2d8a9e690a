package managedresource

import (
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var _ = It("A failure that outlasts a later write is reported, though its time has not moved", func() {
	ago := func(d time.Duration) metav1.Time { return metav1.NewTime(time.Now().Add(-d)) }
	mr := &resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Time: new(ago(2 * patience))}}}}
	mr.Status.Conditions = []gardencorev1beta1.Condition{{
		Type: resourcesv1alpha1.ResourcesApplied, Reason: resourcesv1alpha1.ConditionApplyFailed, Message: "no matches for kind", LastUpdateTime: ago(time.Hour),
	}}
	Expect(failure(mr)).To(MatchError(ContainSubstring("no matches for kind")))
})
