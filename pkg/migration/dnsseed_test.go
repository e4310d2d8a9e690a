package migration_test

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/rfc2136"
	"github.com/trellis-kit/trellis/internal/lab/dnsserver"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/operation"
	"github.com/trellis-kit/trellis/pkg/sandbox"
)

// startDNSSeed starts a cluster with the DNS extension, for the benchmarks and the example, which run outside the suite.
func startDNSSeed(ctx context.Context, name string) (_ *seed, stop func() error, err error) {
	api, err := sandbox.StartSeed(ctx, sandbox.Options{Name: name})
	if err != nil {
		return nil, nil, err
	}
	c, err := client.NewWithWatch(api.Config(), client.Options{Scheme: testenv.Scheme()})
	if err != nil {
		return nil, nil, errors.Join(err, api.Stop())
	}
	extension := app.New("trellis-dns")
	dns.Register(extension, rfc2136.Provider())
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() {
		ended <- extension.Run(ctx, []string{
			"--kubeconfig=" + api.Kubeconfig(), "--leader-election=false", "--metrics-bind-address=0", "--health-bind-address=0", "--log-level=error",
		})
	}()
	return &seed{&testenv.Seed{Seed: api, Client: c}, name}, func() error {
		cancel()
		return errors.Join(<-ended, api.Stop())
	}, nil
}

// startExampleSeeds starts two clusters. The first has the DNSRecord www and its Secret in the namespace team.
func startExampleSeeds(ctx context.Context) (first, second *seed, stop func()) {
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	var (
		starting              sync.WaitGroup
		stopFirst, stopSecond func() error
		firstErr, secondErr   error
	)
	starting.Go(func() { first, stopFirst, firstErr = startDNSSeed(ctx, "old") })
	starting.Go(func() { second, stopSecond, secondErr = startDNSSeed(ctx, "new") })
	server, err := dnsserver.Start(zone)
	starting.Wait()
	check(errors.Join(err, firstErr, secondErr))

	t := &team{namespace: "team"}
	www := t.record("www", "A", "192.0.2.1")
	for _, obj := range []client.Object{t.home(), &corev1.Secret{ObjectMeta: t.meta("dns"), Data: server.SecretData()}, www} {
		check(first.Client.Create(ctx, obj))
	}
	check(operation.Wait(ctx, first.Client, www))
	return first, second, func() { check(errors.Join(stopFirst(), stopSecond(), server.Close())) }
}
