package actuator_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

func ExampleProviderConfig() {
	type config struct {
		Replicas int `json:"replicas"`
	}
	obj := &extensionsv1alpha1.Extension{}
	obj.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(`{"replica": 3}`)}

	_, err := actuator.ProviderConfig[config](obj)
	fmt.Println(err)
	// Output: spec.providerConfig is invalid: unknown field "replica"; correct or remove that field
}

func ExampleSetState() {
	type state struct {
		Version int    `json:"version"`
		VPC     string `json:"vpc"`
	}
	infrastructure := &extensionsv1alpha1.Infrastructure{}

	_ = actuator.SetState(infrastructure, state{Version: 1, VPC: "vpc-123"})
	fmt.Println(actuator.State[state](infrastructure))
	// Output: {1 vpc-123} <nil>
}

func ExampleClassifier() {
	classifier := actuator.Classifier{
		gardencorev1beta1.ErrorInfraUnauthenticated: regexp.MustCompile(`InvalidAccessKey|SignatureDoesNotMatch`),
		gardencorev1beta1.ErrorInfraQuotaExceeded:   regexp.MustCompile(`LimitExceeded`),
	}

	err := classifier.Classify(errors.New("VpcLimitExceeded: the region has 5 VPCs"))
	fmt.Println(actuator.Codes(err))
	// Output: [ERR_INFRA_QUOTA_EXCEEDED]
}

func ExampleSetCondition() {
	worker := &extensionsv1alpha1.Worker{}

	actuator.SetCondition(worker, gardencorev1beta1.Condition{Type: "RollingUpdate", Status: gardencorev1beta1.ConditionTrue, Reason: "NewImage"})
	fmt.Println(actuator.Condition(worker, "RollingUpdate").Reason)
	// Output: NewImage
}

// An actuator's method can be called without the framework.
func ExampleWithScope() {
	act := actuator.Funcs[*extensionsv1alpha1.DNSRecord]{
		ReconcileFunc: func(ctx context.Context, _ logr.Logger, record *extensionsv1alpha1.DNSRecord, _ *cluster.Cluster) error {
			secret, err := actuator.Secret(ctx, record.Spec.SecretRef)
			if err == nil {
				record.Status.Zone = new(string(secret.Data["zone"]))
			}
			return err
		},
	}
	credentials := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "dns"}, Data: map[string][]byte{"zone": []byte("example.test")}}
	record := &extensionsv1alpha1.DNSRecord{}
	record.Spec.SecretRef.Name = "dns"

	c := fake.NewClientBuilder().WithObjects(credentials).Build()
	ctx := actuator.WithScope(context.Background(), actuator.Scope{Client: c, Namespace: "team"})

	err := act.Reconcile(ctx, logr.Discard(), record, nil)
	fmt.Println(actuator.ResultOf(err).Done(), *record.Status.Zone)
	// Output: true example.test
}
