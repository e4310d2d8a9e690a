package webhook

import (
	"context"
	"errors"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// call is one request on its way through a webhook's handlers.
type call struct {
	env     *environment
	target  Target
	request *admissionv1.AdmissionRequest
	mask    redact.Mask
}

type callKey struct{}

// begin returns the context that the handlers get.
func (a *admitter) begin(ctx context.Context, req *admissionv1.AdmissionRequest) (context.Context, *call) {
	c := &call{env: a.env, target: a.Target, request: req}
	scope := actuator.Scope{Client: learningClient{a.env.client, c}, SeedName: a.env.seedName}
	if a.Target == Seed {
		scope.Namespace = req.Namespace
	}
	if ptr.Deref(req.DryRun, false) { // We register as having no side effects.
		scope.Client = client.NewDryRunClient(scope.Client)
	}
	logger := log.FromContext(ctx).WithValues("webhook", a.Name, "kind", req.Kind.Kind, "namespace", req.Namespace, "name", req.Name)
	ctx = log.IntoContext(ctx, c.mask.Logger(logger))
	return context.WithValue(actuator.WithScope(ctx, scope), callKey{}, c), c
}

func callOf(ctx context.Context) (*call, error) {
	c, ok := ctx.Value(callKey{}).(*call)
	if !ok {
		return nil, errors.New("the context does not come from a webhook; pass on the handler's context, and in tests use package webhooktest")
	}
	return c, nil
}
