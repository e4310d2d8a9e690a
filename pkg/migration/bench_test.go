package migration_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/rfc2136"
	"github.com/trellis-kit/trellis/internal/lab/dnsserver"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/migration"
	"github.com/trellis-kit/trellis/pkg/sandbox"
)

const benchRecords = 1000

// BenchmarkMove compares moving DNSRecords between two fresh clusters to submitting them and waiting until they
// have succeeded. It asks DNS for them all through the move, and fails on a wrong or missing answer.
func BenchmarkMove(bench *testing.B) {
	RegisterTestingT(bench)
	var converging, moving time.Duration
	var answers int
	for bench.Loop() {
		ctx := bench.Context()
		server, err := dnsserver.Start(zone)
		Expect(err).NotTo(HaveOccurred())
		bench.Cleanup(func() { _ = server.Close() })
		from, to := benchSeed(bench, "seed-a"), benchSeed(bench, "seed-b")
		t := &team{namespace: "team"}
		Expect(from.Client.Create(ctx, t.home())).To(Succeed())
		Expect(from.Client.Create(ctx, &corev1.Secret{ObjectMeta: t.meta("dns"), Data: server.SecretData()})).To(Succeed())
		var records []*extensionsv1alpha1.DNSRecord
		for i := range benchRecords {
			records = append(records, t.record(fmt.Sprint("r", i), "A", fmt.Sprintf("198.18.%d.%d", i/250, i%250)))
		}

		started := time.Now()
		converge(ctx, from.Client, records)
		converging += time.Since(started)

		stopAsking := keepAsking(ctx, server.Addr(), records)
		started = time.Now()
		Expect(t.move(ctx, from.cluster(), to.cluster(), migration.Options{})).To(Succeed())
		moving += time.Since(started)
		asked, wrong := stopAsking()
		Expect(wrong).To(BeEmpty())
		answers += asked
	}
	bench.ReportMetric(0, "ns/op")
	bench.ReportMetric(converging.Seconds()/float64(bench.N), "s/converge")
	bench.ReportMetric(moving.Seconds()/float64(bench.N), "s/move")
	bench.ReportMetric(moving.Seconds()/converging.Seconds(), "x-converge")
	bench.ReportMetric(float64(answers)/float64(bench.N), "right-answers")
}

// benchSeed starts a cluster with the DNS extension.
func benchSeed(bench *testing.B, name string) *seed {
	api, err := sandbox.StartSeed(bench.Context(), sandbox.Options{Name: name})
	Expect(err).NotTo(HaveOccurred())
	c, err := client.NewWithWatch(api.Config(), client.Options{Scheme: testenv.Scheme()})
	Expect(err).NotTo(HaveOccurred())
	// The first request for a new kind waits for its storage, which is no part of either figure.
	Expect(c.List(bench.Context(), &extensionsv1alpha1.DNSRecordList{})).To(Succeed())
	extension := app.New("trellis-dns")
	dns.Register(extension, rfc2136.Provider())
	var group sync.WaitGroup
	group.Go(func() {
		if err := extension.Run(bench.Context(), []string{
			"--kubeconfig=" + api.Kubeconfig(), "--leader-election=false", "--metrics-bind-address=0", "--health-bind-address=0", "--log-level=error",
		}); err != nil {
			bench.Error(err)
		}
	})
	bench.Cleanup(func() {
		group.Wait()
		_ = api.Stop()
	})
	return &seed{&testenv.Seed{Seed: api, Client: c}, name}
}

// converge submits with as many requests at once as a move makes.
func converge(ctx context.Context, c client.WithWatch, records []*extensionsv1alpha1.DNSRecord) {
	var group errgroup.Group
	group.SetLimit(32)
	for _, record := range records {
		group.Go(func() error { return c.Create(ctx, record.DeepCopy()) })
	}
	Expect(group.Wait()).To(Succeed())
	for succeeded := map[string]bool{}; len(succeeded) < len(records); { // The server drops a watch that falls behind.
		changes, err := c.Watch(ctx, &extensionsv1alpha1.DNSRecordList{})
		Expect(err).NotTo(HaveOccurred())
		for change := range changes.ResultChan() {
			if record, ok := change.Object.(*extensionsv1alpha1.DNSRecord); ok && record.Status.LastOperation != nil && record.Status.LastOperation.State == "Succeeded" {
				succeeded[record.Name] = true
			}
			if len(succeeded) == len(records) {
				break
			}
		}
		changes.Stop()
	}
}

// keepAsking goes round the records until it is stopped, and then once more.
func keepAsking(ctx context.Context, addr string, records []*extensionsv1alpha1.DNSRecord) (stop func() (asked int, wrong []string)) {
	var (
		group sync.WaitGroup
		asked int
		wrong []string
	)
	ask := func(record *extensionsv1alpha1.DNSRecord) {
		values, err := dnsserver.Lookup(ctx, addr, record.Spec.Name, "A")
		if asked++; err != nil || !slices.Equal(values, record.Spec.Values) {
			wrong = append(wrong, fmt.Sprint(record.Name, values, err))
		}
	}
	running, cancel := context.WithCancel(ctx)
	group.Go(func() {
		for ticks := time.Tick(5 * time.Millisecond); running.Err() == nil; <-ticks {
			ask(records[asked%len(records)])
		}
	})
	return func() (int, []string) {
		cancel()
		group.Wait()
		for _, record := range records {
			ask(record)
		}
		return asked, wrong
	}
}
