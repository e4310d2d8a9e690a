package inputs_test

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/inputs"
)

// The rest of this package is tested through the reconciler, on a real API server.
func TestInputs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "inputs")
}

// reader answers Get, and nothing else.
type reader struct {
	client.Client
	get func(client.Object) error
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
