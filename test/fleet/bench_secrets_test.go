package fleet_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

const (
	benchSecrets = 1000
	benchRounds  = 3
	benchResync  = 10 * time.Second
)

// BenchmarkSecrets compares secretsync, from the creation of two Seeds on, to a loop that only creates the copies.
// Both have read the sources beforehand.
func BenchmarkSecrets(b *testing.B) {
	f := benchFleet{B: b, hub: benchServer(b), seeds: []*testenv.Seed{benchServer(b), benchServer(b)}}
	var bare, synced, hindered time.Duration
	for b.Loop() {
		f.copyBare(b.Context()) // Warms the servers up.
		for range benchRounds {
			bare += f.copyBare(b.Context())
			synced += f.sync(b.Context(), false)
			hindered += f.sync(b.Context(), true)
		}
		f.liveAndDie(b.Context())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(bare.Seconds()/float64(b.N*benchRounds), "s-bare")
	b.ReportMetric(synced.Seconds()/bare.Seconds(), "x-bare")
	b.ReportMetric(hindered.Seconds()/bare.Seconds(), "x-bare-hanging")
}

type benchFleet struct {
	*testing.B
	hub   *testenv.Seed
	seeds []*testenv.Seed
}

func fill(ctx context.Context, server *testenv.Seed, namespace string, count int) error {
	return inParallel(count, func(i int) error {
		source := newSource(namespace, fmt.Sprint("s", i))
		source.Data["value"] = bytes.Repeat([]byte("x"), 1024)
		return server.Client.Create(ctx, source)
	})
}

func (f benchFleet) copyBare(ctx context.Context) time.Duration {
	var group errgroup.Group
	started := time.Now()
	for _, seed := range f.seeds {
		group.Go(func() error { return fill(ctx, seed, seed.Namespace(ctx), benchSecrets) })
	}
	Expect(group.Wait()).To(Succeed())
	return time.Since(started)
}

// start returns once the extension has read the sources, which shows in its complaint about a Seed.
func (f benchFleet) start(ctx context.Context, namespace string) (stop func()) {
	stop = serve(ctx, f.hub, "secretsync", "--namespace="+namespace, fmt.Sprint("--resync-period=", benchResync))
	probe := create(ctx, f.hub, newSeed(namespace, namespace, "absent"))
	Eventually(counted).WithArguments("trellis_secretsync_failures_total", namespace).ShouldNot(BeZero())
	remove(ctx, f.hub, probe)
	return stop
}

// timeWrites returns how long the extension takes for so many writes after the change.
func timeWrites(count int, change func()) time.Duration {
	const writes = "trellis_secretsync_writes_total"
	goal, started := counted(writes)+float64(count), time.Now()
	change()
	Eventually(counted).WithArguments(writes).WithPolling(25 * time.Millisecond).Should(BeNumerically(">=", goal))
	return time.Since(started)
}

func (f benchFleet) addSeeds(ctx context.Context, namespace string) {
	for i, seed := range f.seeds {
		addSeed(ctx, f.hub, namespace, fmt.Sprint("seed", i), seed.Config())
	}
}

func (f benchFleet) sync(ctx context.Context, thirdHangs bool) time.Duration {
	namespace := f.hub.Namespace(ctx)
	Expect(fill(ctx, f.hub, namespace, benchSecrets)).To(Succeed())
	defer f.start(ctx, namespace)()
	took := timeWrites(len(f.seeds)*benchSecrets, func() {
		if thirdHangs {
			addSeed(ctx, f.hub, namespace, "silent", silentCluster(f.Cleanup))
		}
		f.addSeeds(ctx, namespace)
	})
	for _, seed := range f.seeds {
		Expect(secretsIn(ctx, seed, namespace)).To(HaveLen(benchSecrets))
	}
	return took
}

func (f benchFleet) liveAndDie(ctx context.Context) {
	namespace := f.hub.Namespace(ctx)
	defer f.start(ctx, namespace)()
	reportFootprint(f.B, "before")
	timeWrites(len(f.seeds)*benchSecrets, func() {
		f.addSeeds(ctx, namespace)
		Expect(fill(ctx, f.hub, namespace, benchSecrets)).To(Succeed())
	})
	reportFootprint(f.B, "during")
	written := writesSoFar()
	time.Sleep(benchResync + time.Second)
	f.ReportMetric(writesSoFar()-written, "steady-writes")

	timeWrites(len(f.seeds)*benchSecrets, func() {
		Expect(inParallel(benchSecrets, func(i int) error { return f.hub.Client.Delete(ctx, newSource(namespace, fmt.Sprint("s", i))) })).To(Succeed())
	})
	for _, kind := range []client.Object{&v1alpha1.Seed{}, &corev1.Secret{}} {
		Expect(f.hub.Client.DeleteAllOf(ctx, kind, client.InNamespace(namespace))).To(Succeed())
	}
	reportFootprint(f.B, "after")
}
