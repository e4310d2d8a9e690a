package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/internal/lab/tether"
	"github.com/trellis-kit/trellis/pkg/sandbox"
	"github.com/trellis-kit/trellis/test/gardener/internal/crds"
)

// runTimeout ends a run that is stuck.
const runTimeout = 15 * time.Minute

// bench is the API server on which every run takes place.
type bench struct {
	options
	seed   *sandbox.Seed
	client client.Client
	api    rest.Interface
	tether *tether.Tether
	etcd   etcd

	// prepared is the work that the seed holds, and untouched is its records as they were created.
	prepared  work
	untouched snapshot
}

func newBench(ctx context.Context, opts options) (*bench, error) {
	runtimelog.SetLogger(logr.Discard())
	gardeners, err := crds.Load()
	if err != nil {
		return nil, err
	}
	b, scheme := &bench{options: opts}, runtime.NewScheme()
	if b.tether, err = tether.New(); err != nil {
		return nil, err
	}
	if b.seed, err = sandbox.StartSeed(ctx, sandbox.Options{CRDs: gardeners, Progress: os.Stderr}); err != nil {
		return nil, errors.Join(err, b.tether.Close())
	}
	b.api = kubernetes.NewForConfigOrDie(b.seed.Config()).CoreV1().RESTClient()
	var clientErr error
	b.client, clientErr = client.New(b.seed.Config(), client.Options{Scheme: scheme})
	b.etcd, err = findEtcd()
	if err := errors.Join(err, clientErr, clientgoscheme.AddToScheme(scheme), extensionsv1alpha1.AddToScheme(scheme)); err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *bench) close() {
	if err := errors.Join(b.tether.Close(), b.seed.Stop()); err != nil {
		log.Print("cleaning up: ", err)
	}
}

// sample is what one process cost.
type sample struct {
	seconds, cpuSeconds, peakMiB float64
	// medianSeconds is set where seconds is a percentile.
	medianSeconds float64
	serverLoad
}

// measure runs a contestant, from its start until the given wait is over.
func (b *bench) measure(ctx context.Context, who contestant, what string, until func(context.Context, *process) error, flags ...string) (sample, error) {
	before, err := b.readServerLoad(ctx)
	if err != nil {
		return sample{}, err
	}
	started := time.Now()
	p, ctx, err := b.start(ctx, who, what, flags)
	if err != nil {
		return sample{}, err
	}
	defer p.stop()
	if err := until(ctx, p); err != nil {
		return sample{}, fmt.Errorf("%s, %s: %w", who, what, errors.Join(err, context.Cause(ctx)))
	}
	s := sample{seconds: time.Since(started).Seconds()}
	if s.cpuSeconds, s.peakMiB, err = p.usage(); err != nil {
		return s, err
	}
	after, err := b.readServerLoad(ctx)
	s.serverLoad = after.since(before)
	log.Printf("%-8s %-24s %6.1f s, CPU %5.2f s (API server %5.1f s), %4.0f MiB, %.0f writes, %.0f conflicts",
		who, what, s.seconds, s.cpuSeconds, s.serverCPUSeconds, s.peakMiB, s.writes, s.conflicts)
	return s, err
}

// converge times a contestant until Gardener's health check passes on a fresh set of records.
func (b *bench) converge(ctx context.Context, who contestant, w work, flags ...string) (sample, error) {
	if err := b.prepare(ctx, w); err != nil {
		return sample{}, fmt.Errorf("making the records: %w", err)
	}
	watch, err := b.watchHealth(ctx)
	if err != nil {
		return sample{}, err
	}
	defer watch.close()
	what := strings.Join(append([]string{"converge", w.String()}, flags...), " ")
	return b.measure(ctx, who, what, func(ctx context.Context, _ *process) error { return watch.awaitAll(ctx, w.records) }, flags...)
}

// restart measures a contestant that finds only finished records, until it falls idle.
func (b *bench) restart(ctx context.Context, who contestant) (sample, error) {
	return b.measure(ctx, who, "restart", func(ctx context.Context, p *process) error { return p.awaitIdle(ctx) })
}
