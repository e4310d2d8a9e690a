package actuator_test

import (
	"fmt"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

var _ = Describe("An epoch", func() {
	const created, requested, moved = 1_000_000, 5_000_000, 4_000_000
	timestamp := time.UnixMilli(requested).UTC().Format(time.RFC3339Nano)
	restore := map[string]string{"gardener.cloud/operation": "restore", "gardener.cloud/timestamp": timestamp}
	byMove := func(requestedAt string) map[string]string {
		stamp := fmt.Sprintf(`{"version":1,"move":2,"epoch":%d,"requested":%q}`, moved, requestedAt)
		return map[string]string{"gardener.cloud/operation": "restore", "gardener.cloud/timestamp": timestamp, "trellis.dev/move": stamp}
	}

	DescribeTable("is", func(annotations map[string]string, stored actuator.Epoch, want int) {
		obj := &extensionsv1alpha1.DNSRecord{ObjectMeta: metav1.ObjectMeta{UID: "here", CreationTimestamp: metav1.NewTime(time.UnixMilli(created)), Annotations: annotations}}
		epoch := actuator.EpochOf(obj, stored)
		Expect(epoch).To(Equal(actuator.Epoch{Number: int64(want), UID: "here"}))
		Expect(actuator.EpochOf(obj, epoch)).To(Equal(epoch), "in the next call")
	},
		Entry("the end of the second of its creation, however late the call", nil, actuator.Epoch{}, created+999),
		Entry("kept once it is stored", nil, actuator.Epoch{Number: created + 7, UID: "here"}, created+7),
		Entry("not raised by a reconcile", map[string]string{"gardener.cloud/operation": "reconcile", "gardener.cloud/timestamp": timestamp}, actuator.Epoch{Number: 9, UID: "here"}, 9),
		Entry("raised for a copy that has come with another's status", nil, actuator.Epoch{Number: 9, UID: "there"}, created+999),
		Entry("the time of a request to restore", restore, actuator.Epoch{Number: 9, UID: "there"}, requested),
		Entry("that too for a restore in place", restore, actuator.Epoch{Number: 9, UID: "here"}, requested),
		Entry("past the source's, if the source's clock was fast", restore, actuator.Epoch{Number: 9_000_000, UID: "there"}, 9_000_001),
		Entry("that of the move, however late it asked", byMove(timestamp), actuator.Epoch{Number: 9, UID: "there"}, moved),
		Entry("not that of an earlier move, if someone else has asked since", byMove("1970-01-01T00:00:01Z"), actuator.Epoch{}, requested),
	)

	It("orders two copies that are made within a second", func() {
		obj := &extensionsv1alpha1.DNSRecord{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.Now()}}
		first := actuator.EpochOf(obj, actuator.Epoch{})
		Eventually(func() int64 { return actuator.EpochOf(obj, actuator.Epoch{}).Number }).Should(BeNumerically(">", first.Number))
	})
})
