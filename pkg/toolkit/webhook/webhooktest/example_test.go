package webhooktest_test

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/webhooktest"
)

func ExampleCall() {
	validator := webhook.Webhook{Name: "validator", Handlers: []webhook.Handler{
		webhook.Validate(func(_ context.Context, req webhook.Request[*corev1.ConfigMap]) error {
			if req.Old != nil && req.Old.Data["region"] != req.New.Data["region"] {
				return field.Forbidden(field.NewPath("data", "region"), "it cannot be changed")
			}
			return nil
		}),
	}}

	t := new(testing.T) // A test passes its own.
	_, err := webhooktest.Call(t, validator, webhooktest.Request[*corev1.ConfigMap]{
		Old: &corev1.ConfigMap{Data: map[string]string{"region": "north"}},
		New: &corev1.ConfigMap{Data: map[string]string{"region": "south"}},
	})
	fmt.Println(err)
	// Output: data.region: Forbidden: it cannot be changed
}
