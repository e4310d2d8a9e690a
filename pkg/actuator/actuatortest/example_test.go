package actuatortest_test

import (
	"context"
	"errors"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"
	"go.uber.org/mock/gomock"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/actuator/mock"
)

type DNSRecord = *extensionsv1alpha1.DNSRecord

// These stand for the test's own.
var (
	t           *testing.T
	sample      DNSRecord
	newActuator func() actuator.Actuator[DNSRecord]
	listRecords func(context.Context) (map[string]string, error)
)

func ExampleNew() {
	g, anything := NewWithT(t), gomock.Any()
	act := mock.NewMockActuator[DNSRecord](gomock.NewController(t))
	act.EXPECT().Reconcile(anything, anything, anything, anything).Return(errors.New("no such zone"))
	act.EXPECT().Reconcile(anything, anything, anything, anything).Return(nil)

	h := actuatortest.New(t, act, actuatortest.Options{})
	g.Expect(h.Apply(sample)).To(actuatortest.HaveError("no such zone"))
	g.Expect(h.Settle()).To(actuatortest.BeReady())
}

func ExampleHarness_Restore() {
	h := actuatortest.New(t, newActuator(), actuatortest.Options{})
	h.Apply(sample).Migrate().Restore(h.Object()).Delete()

	NewWithT(t).Expect(h).To(And(
		actuatortest.HaveCalled(actuatortest.Reconcile, actuatortest.Migrate, actuatortest.Restore, actuatortest.Delete),
		actuatortest.BeGone()))
}

func ExampleStartAPIServer() {
	h := actuatortest.New(t, newActuator(), actuatortest.Options{APIServer: actuatortest.StartAPIServer(t)})
	NewWithT(t).Expect(h.Apply(sample)).To(actuatortest.BeReady())
}

func ExampleConformance() {
	suite := actuatortest.Suite[DNSRecord]{
		NewActuator: func(context.Context, client.Client) actuator.Actuator[DNSRecord] { return newActuator() },
		Object:      sample,
		Change:      func(record DNSRecord) { record.Spec.Values = []string{"192.0.2.2"} },
		Observe:     func(ctx context.Context, _ client.Client) (actuatortest.World, error) { return listRecords(ctx) },
		Options: actuatortest.Options{Objects: []client.Object{
			&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "credentials"}, StringData: map[string]string{"token": "test"}},
		}},
	}
	actuatortest.Conformance(t, suite)
	actuatortest.Sweep(t, suite)
}
