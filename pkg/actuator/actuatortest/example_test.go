package actuatortest_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"go.uber.org/mock/gomock"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/actuator/mock"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

type DNSRecord = *extensionsv1alpha1.DNSRecord

var (
	// t stands for the test's own.
	t      = new(testing.T)
	sample = &extensionsv1alpha1.DNSRecord{
		ObjectMeta: metav1.ObjectMeta{Name: "www"},
		Spec: extensionsv1alpha1.DNSRecordSpec{
			DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: "example"}, SecretRef: corev1.SecretReference{Name: "credentials"},
			Name: "www.example.test", RecordType: "A", Values: []string{"192.0.2.1"},
		},
	}
	// zone stands for a DNS service.
	zone = map[string]string{}
)

func newActuator() actuator.Actuator[DNSRecord] {
	return actuator.Funcs[DNSRecord]{
		ReconcileFunc: func(ctx context.Context, _ logr.Logger, record DNSRecord, _ *cluster.Cluster) error {
			if ctx.Err() == nil {
				zone[record.Spec.Name] = fmt.Sprint(record.Spec.Values)
			}
			return ctx.Err()
		},
		DeleteFunc: func(ctx context.Context, _ logr.Logger, record DNSRecord, _ *cluster.Cluster) error {
			if ctx.Err() == nil {
				delete(zone, record.Spec.Name)
			}
			return ctx.Err()
		},
	}
}

func listRecords(context.Context) (map[string]string, error) { return maps.Clone(zone), nil }

func ExampleNew() {
	g, anything := NewWithT(t), gomock.Any()
	act := mock.NewMockActuator[DNSRecord](gomock.NewController(t))
	act.EXPECT().Reconcile(anything, anything, anything, anything).Return(errors.New("no such zone"))
	act.EXPECT().Reconcile(anything, anything, anything, anything).Return(nil)

	h := actuatortest.New(t, act, actuatortest.Options{})
	g.Expect(h.Apply(sample)).To(actuatortest.HaveError("no such zone"))
	g.Expect(h.Settle()).To(actuatortest.BeReady())

	for _, call := range h.Calls() {
		fmt.Println(call.Method, call.Err)
	}
	// Output:
	// Reconcile no such zone
	// Reconcile <nil>
}

func ExampleHarness_Restore() {
	h := actuatortest.New(t, newActuator(), actuatortest.Options{})
	h.Apply(sample).Migrate().Restore(h.Object()).Delete()

	NewWithT(t).Expect(h).To(And(
		actuatortest.HaveCalled(actuatortest.Reconcile, actuatortest.Migrate, actuatortest.Restore, actuatortest.Delete),
		actuatortest.BeGone()))

	fmt.Println("records left:", len(zone))
	// Output: records left: 0
}

// This example is not run with the others, since it needs the binaries of kube-apiserver and etcd.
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

	fmt.Println("records left:", len(zone))
	// Output: records left: 0
}
