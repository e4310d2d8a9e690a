package inputs_test

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/controller/internal/inputs"
)

// The rest of this package is tested through the reconciler, on a real API server.
func TestInputs(t *testing.T) { specs.Run(t, "inputs") }

// reader answers Get, and fails the spec on a Patch.
type reader struct {
	client.Client
	get func(client.Object) error
}

func (reader) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	Fail("the Secret was written")
	return nil
}

func (r reader) Get(_ context.Context, _ client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	return r.get(obj)
}

var _ = It("spares the API server when another worker has held the Secret meanwhile", func(ctx SpecContext) {
	claim := inputs.Claim{Secret: client.ObjectKey{Namespace: "team", Name: "dns"}, Finalizer: "trellis.dev/dnsrecord"}
	var finalizers []string
	cache := reader{get: func(secret client.Object) error {
		secret.SetFinalizers(finalizers)
		finalizers = []string{claim.Finalizer}
		return nil
	}}
	live := reader{get: func(client.Object) error { return errors.New("the API server was asked") }}

	Expect(inputs.NewHolder(cache, live, nil).Set(ctx, client.ObjectKey{Namespace: "team", Name: "a"}, []inputs.Claim{claim})).To(Succeed())
})

var _ = It("keeps the finalizer for an object that claims the Secret while the others are being listed", func(ctx SpecContext) {
	claim := inputs.Claim{Secret: client.ObjectKey{Namespace: "team", Name: "dns"}, Finalizer: "trellis.dev/dnsrecord"}
	held := reader{get: func(secret client.Object) error {
		secret.SetResourceVersion("1")
		secret.SetFinalizers([]string{claim.Finalizer})
		return nil
	}}
	var holder *inputs.Holder
	holder = inputs.NewHolder(held, held, func(ctx context.Context, _ inputs.Claim) (bool, error) {
		return false, holder.Set(ctx, client.ObjectKey{Namespace: "team", Name: "late"}, []inputs.Claim{claim})
	})

	Expect(holder.Sync(ctx, claim)).To(Succeed())
})
