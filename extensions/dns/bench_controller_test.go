package dns_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/internal/dnstest"
	"github.com/trellis-kit/trellis/extensions/dns/rfc2136"
	"github.com/trellis-kit/trellis/extensions/dns/route53"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/sandbox"
)

// BenchmarkEndToEnd compares the extension on BIND to an actuator that does nothing. On a fresh API server it
// creates the DNSRecords, and then serves them until all have succeeded.
func BenchmarkEndToEnd(b *testing.B) {
	server := benchBIND(b)
	log.SetLogger(logr.Discard())
	nothing := func(context.Context, logr.Logger, *dnsRecord, *cluster.Cluster) error { return nil }
	var idle, working effort
	for b.Loop() {
		w := newWorld(server, rfc2136.Provider())
		noOp := app.New("no-op")
		app.Serve(noOp, actuator.Funcs[*dnsRecord]{ReconcileFunc: nothing, DeleteFunc: nothing}, controller.Options{Types: []string{"rfc2136"}, Workers: 256})

		idle.serveAll(b.Context(), noOp, w.records(benchRecords), server.DirectSecret())
		working.serveAll(b.Context(), dnsApp(w), w.records(benchRecords), server.DirectSecret())
		Expect(w.values("r1999", "A")).To(HaveLen(1))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(idle.seconds()/float64(b.N), "s/no-op")
	b.ReportMetric(working.seconds()/float64(b.N), "s/dns")
	b.ReportMetric(float64(working.writes)/float64(b.N*benchRecords), "writes/record")
	b.ReportMetric(working.seconds()/idle.seconds(), "x-no-op")
	b.ReportMetric(working.serving.Seconds()/idle.serving.Seconds(), "x-no-op-serving")
}

// BenchmarkSlowServer shows what 120 records cost when each reply is late: first to create them, and then to
// read them back after a restart, during which none may leave Ready.
func BenchmarkSlowServer(b *testing.B) {
	server := benchBIND(b)
	log.SetLogger(logr.Discard())
	for _, delay := range []time.Duration{0, 800 * time.Millisecond, 1200 * time.Millisecond, 3 * time.Second} {
		b.Run(delay.String(), func(b *testing.B) {
			server.Delay.Store(int64(delay))
			var create, restart effort
			var messages int
			for b.Loop() {
				w, before := newWorld(server, rfc2136.Provider()), server.Messages()
				objects := w.records(120)
				api := create.seedWith(b.Context(), objects, w.Secret())
				create.serve(b.Context(), api, dnsApp(w), len(objects))
				messages += server.Messages() - before
				restart.resync(b.Context(), api, w, objects)
				Expect(api.Stop()).To(Succeed())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(create.serving.Seconds()/float64(b.N), "s/create")
			b.ReportMetric(float64(create.writes)/float64(b.N), "writes/create")
			b.ReportMetric(float64(messages)/float64(b.N), "messages/create")
			b.ReportMetric(restart.serving.Seconds()/float64(b.N), "s/restart")
			b.ReportMetric(float64(restart.writes)/float64(b.N), "writes/restart")
		})
	}
}

func dnsApp(w *world) *app.App {
	extension := app.New("trellis-dns")
	dns.Register(extension, w.provider)
	return extension
}

// BenchmarkRoute53Controller counts API calls when records arrive only as fast as an API server lets them.
func BenchmarkRoute53Controller(b *testing.B) {
	fake := benchRoute53(b)
	log.SetLogger(logr.Discard())
	var working effort
	for b.Loop() {
		w := newWorld(fake, route53.Provider())
		working.serveAll(b.Context(), dnsApp(w), w.records(benchRecords), w.Secret())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(working.serving.Seconds()/float64(b.N), "s/serving")
	b.ReportMetric(float64(fake.Calls(""))/float64(b.N), "calls/create")
}

// effort adds up over runs.
type effort struct {
	creating, serving time.Duration
	writes            int
}

func (e *effort) seconds() float64 { return (e.creating + e.serving).Seconds() }

func (e *effort) serveAll(ctx context.Context, a *app.App, objects []*dnsRecord, secret map[string][]byte) {
	api := e.seedWith(ctx, objects, secret)
	defer func() { Expect(api.Stop()).To(Succeed()) }()
	e.serve(ctx, api, a, len(objects))
}

func (e *effort) seedWith(ctx context.Context, objects []*dnsRecord, secret map[string][]byte) *sandbox.Seed {
	api, err := sandbox.StartSeed(ctx, sandbox.Options{})
	Expect(err).NotTo(HaveOccurred())
	c, err := client.New(api.Config(), client.Options{Scheme: testenv.Scheme()})
	Expect(err).NotTo(HaveOccurred())
	Expect(c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}})).To(Succeed())
	Expect(c.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "dns"}, Data: secret})).To(Succeed())
	create := func(ctx context.Context, obj *dnsRecord) error { return c.Create(ctx, obj) }
	e.creating += timed(func() { Expect(errors.Join(atOnce(ctx, objects, create)...)).To(Succeed()) })
	return api
}

func (e *effort) serve(ctx context.Context, api *sandbox.Seed, a *app.App, count int) {
	ctx, stop := context.WithTimeout(ctx, 5*time.Minute)
	defer stop()
	start, succeeded := time.Now(), map[string]bool{}
	onChange(a, func(obj *dnsRecord) {
		e.writes++
		if last := obj.Status.LastOperation; last != nil && last.State == gardencorev1beta1.LastOperationStateSucceeded && !succeeded[obj.Name] {
			if succeeded[obj.Name] = true; len(succeeded) == count {
				e.serving += time.Since(start)
				stop()
			}
		}
	})
	Expect(runOn(ctx, api, a)).To(Succeed())
	Expect(succeeded).To(HaveLen(count))
}

// resync runs a new process until it has read each record and its marker, and every object is at rest.
func (e *effort) resync(ctx context.Context, api *sandbox.Seed, w *world, objects []*dnsRecord) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex
	a, unready, repeating := dnsApp(w), 0, map[string]bool{}
	onChange(a, func(obj *dnsRecord) {
		mu.Lock()
		defer mu.Unlock()
		ready := actuator.Condition(obj, "Ready")
		if e.writes++; ready.Status != gardencorev1beta1.ConditionTrue {
			unready++
		}
		if repeating[obj.Name] = true; ready.Reason == "Succeeded" {
			delete(repeating, obj.Name)
		}
	})
	server, ended := w.Service.(*dnstest.NameServer), make(chan error)
	start, enough := time.Now(), server.Messages()+3*len(objects)
	go func() { ended <- runOn(ctx, api, a) }()
	Eventually(func() bool {
		mu.Lock()
		defer mu.Unlock()
		return server.Messages() >= enough && len(repeating) == 0
	}, 5*time.Minute).Should(BeTrue())
	e.serving += time.Since(start)
	stop()
	Expect(<-ended).To(Succeed())
	Expect(unready).To(BeZero())
}

func runOn(ctx context.Context, api *sandbox.Seed, a *app.App) error {
	return a.Run(ctx, []string{
		"--kubeconfig=" + api.Kubeconfig(), "--leader-election=false", "--metrics-bind-address=0", "--health-bind-address=0", "--log-level=error",
	})
}

// onChange listens to the App's own cache, so that looking on costs the API server nothing.
func onChange(a *app.App, see func(*dnsRecord)) {
	a.Setup(func(ctx context.Context, mgr manager.Manager) error {
		informer, err := mgr.GetCache().GetInformer(ctx, &dnsRecord{})
		if err == nil {
			_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(_, obj any) { see(obj.(*dnsRecord)) }})
		}
		return err
	})
}
