package dns_test

import (
	"context"
	"errors"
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
		noOp, extension := app.New("no-op"), app.New("trellis-dns")
		app.Serve(noOp, actuator.Funcs[*dnsRecord]{ReconcileFunc: nothing, DeleteFunc: nothing}, controller.Options{Types: []string{"rfc2136"}, Workers: 256})
		dns.Register(extension, w.provider)

		idle.serveAll(b.Context(), noOp, w.records(benchRecords), server.DirectSecret())
		working.serveAll(b.Context(), extension, w.records(benchRecords), server.DirectSecret())
		Expect(w.values("r1999", "A")).To(HaveLen(1))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(idle.seconds()/float64(b.N), "s/no-op")
	b.ReportMetric(working.seconds()/float64(b.N), "s/dns")
	b.ReportMetric(float64(working.writes)/float64(b.N*benchRecords), "writes/record")
	b.ReportMetric(working.seconds()/idle.seconds(), "x-no-op")
	b.ReportMetric(working.serving.Seconds()/idle.serving.Seconds(), "x-no-op-serving")
}

// BenchmarkRoute53Controller counts API calls when records arrive only as fast as an API server lets them.
func BenchmarkRoute53Controller(b *testing.B) {
	fake := benchRoute53(b)
	log.SetLogger(logr.Discard())
	var working effort
	for b.Loop() {
		w, extension := newWorld(fake, route53.Provider()), app.New("trellis-dns")
		dns.Register(extension, w.provider)
		working.serveAll(b.Context(), extension, w.records(benchRecords), w.Secret())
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
	api, err := sandbox.StartSeed(ctx, sandbox.Options{})
	Expect(err).NotTo(HaveOccurred())
	defer func() { Expect(api.Stop()).To(Succeed()) }()
	c, err := client.New(api.Config(), client.Options{Scheme: testenv.Scheme()})
	Expect(err).NotTo(HaveOccurred())
	Expect(c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}})).To(Succeed())
	Expect(c.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "dns"}, Data: secret})).To(Succeed())
	create := func(ctx context.Context, obj *dnsRecord) error { return c.Create(ctx, obj) }
	e.creating += timed(func() { Expect(errors.Join(atOnce(ctx, objects, create)...)).To(Succeed()) })

	ctx, stop := context.WithTimeout(ctx, 5*time.Minute)
	defer stop()
	start, succeeded := time.Now(), map[string]bool{}
	onChange(a, func(obj *dnsRecord) {
		e.writes++
		if last := obj.Status.LastOperation; last != nil && last.State == gardencorev1beta1.LastOperationStateSucceeded && !succeeded[obj.Name] {
			if succeeded[obj.Name] = true; len(succeeded) == len(objects) {
				e.serving += time.Since(start)
				stop()
			}
		}
	})
	Expect(a.Run(ctx, []string{
		"--kubeconfig=" + api.Kubeconfig(), "--leader-election=false", "--metrics-bind-address=0", "--health-bind-address=0", "--log-level=error",
	})).To(Succeed())
	Expect(succeeded).To(HaveLen(len(objects)))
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
