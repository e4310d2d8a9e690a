package fleet_test

import (
	"context"
	"runtime"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/sandbox"
)

// parallel is also secretsync's number of workers for a seed.
const parallel = 16

func benchServer(b *testing.B) *testenv.Seed {
	RegisterTestingT(b)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	server, err := sandbox.StartSeed(b.Context(), sandbox.Options{})
	Expect(err).NotTo(HaveOccurred())
	b.Cleanup(func() { _ = server.Stop() })
	scheme := testenv.Scheme()
	Expect(v1alpha1.AddToScheme(scheme)).To(Succeed())
	c, err := client.NewWithWatch(server.Config(), client.Options{Scheme: scheme})
	Expect(err).NotTo(HaveOccurred())
	return &testenv.Seed{Seed: server, Client: c}
}

// serve runs an extension in this process, so that its memory can be measured.
func serve(ctx context.Context, hub *testenv.Seed, name string, args ...string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() {
		ended <- newApp(name).Run(ctx, append(args, "--kubeconfig="+hub.Kubeconfig(), "--leader-election=false",
			"--metrics-bind-address=0", "--health-bind-address=0", "--log-level=error"))
	}()
	return func() {
		cancel()
		Expect(<-ended).To(Succeed())
	}
}

func inParallel(count int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(parallel)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// counted sums a counter or gauge of this process, over the series that have one of the label values, if any are given.
func counted(name string, labelValues ...string) (sum float64) {
	families, err := metrics.Registry.Gather()
	Expect(err).NotTo(HaveOccurred())
	for _, family := range families {
		for _, series := range family.GetMetric() {
			matches := len(labelValues) == 0
			for _, label := range series.GetLabel() {
				matches = matches || slices.Contains(labelValues, label.GetValue())
			}
			if matches && family.GetName() == name {
				sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
			}
		}
	}
	return sum
}

func writesSoFar() float64 {
	return counted("rest_client_requests_total", "POST", "PUT", "PATCH", "DELETE")
}

func reportFootprint(b *testing.B, moment string) {
	time.Sleep(time.Second) // Lets connections finish closing.
	runtime.GC()
	runtime.GC() // Empties the pools.
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "MiB-"+moment)
	b.ReportMetric(float64(runtime.NumGoroutine()), "goroutines-"+moment)
}

func secretsIn(ctx context.Context, server *testenv.Seed, namespace string) []corev1.Secret {
	var list corev1.SecretList
	Expect(server.Client.List(ctx, &list, client.InNamespace(namespace))).To(Succeed())
	return list.Items
}
