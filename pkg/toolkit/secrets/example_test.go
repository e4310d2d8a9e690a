package secrets_test

import (
	"context"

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
