package secrets_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/secrets"
	"github.com/trellis-kit/trellis/pkg/toolkit/shoot"
)

// certify is the part of a Reconcile that deals with certificates. deploy mounts them, and waits for the pods.
func certify(ctx context.Context, namespace string, c *cluster.Cluster, deploy func(server, bundle string) error) error {
	m := secrets.New(secrets.Options{Identity: "extension-addon", Namespace: namespace, Cluster: c})
	ca, err := m.CA(ctx, secrets.CA{Name: "ca-addon", Persist: true})
	if err != nil {
		return err
	}
	server, err := m.Certificate(ctx, secrets.Certificate{
		Name: "addon-server", SignedBy: ca, DNSNames: shoot.ServiceDNSNames("addon", namespace),
	})
	if err != nil {
		return err
	}
	if err := deploy(server.Name, ca.Bundle.Name); err != nil {
		return err
	}
	return m.CleanUp(ctx)
}

func ExampleManager_CA() {
	ctx := secrets.WithQuickKeys(context.Background()) // Only a test wants these.
	seed := fake.NewClientBuilder().Build()

	pass := func() []byte {
		m := secrets.New(secrets.Options{Identity: "extension-addon", Namespace: "shoot--dev--a", Client: seed})
		ca, err := m.CA(ctx, secrets.CA{Name: "ca-addon", Persist: true})
		if err != nil {
			log.Fatal(err)
		}
		return ca.BundlePEM()
	}
	first, second := pass(), pass()
	fmt.Println("The second pass finds the CA that the first has made:", bytes.Equal(first, second))
	// Output: The second pass finds the CA that the first has made: true
}
