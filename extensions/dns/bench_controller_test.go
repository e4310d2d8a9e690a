package dns_test

import (
	"context"
	"errors"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/extensions/dns"
	"github.com/trellis-kit/trellis/extensions/dns/rfc2136"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/app"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/sandbox"
)

// BenchmarkEndToEnd compares the extension on BIND to an actuator that does nothing. Each is started on a fresh
// API server that holds the DNSRecords, and timed until all have succeeded.
func BenchmarkEndToEnd(b *testing.B) {
	server := benchBIND(b)
	log.SetLogger(logr.Discard())
	nothing := func(context.Context, logr.Logger, *dnsRecord, *cluster.Cluster) error { return nil }
	var idle, working time.Duration
	for b.Loop() {
		w := newWorld(server, rfc2136.Provider())
		noOp, extension := app.New("no-op"), app.New("trellis-dns")
		app.Serve(noOp, actuator.Funcs[*dnsRecord]{ReconcileFunc: nothing, DeleteFunc: nothing}, controller.Options{Types: []string{"rfc2136"}, Workers: 256})
		dns.Register(extension, w.provider)

		idle += serveAll(b.Context(), noOp, w.records(benchRecords), server.DirectSecret())
		working += serveAll(b.Context(), extension, w.records(benchRecords), server.DirectSecret())
		Expect(w.values("r1999", "A")).To(HaveLen(1))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(idle.Seconds()/float64(b.N), "s/no-op")
	b.ReportMetric(working.Seconds()/float64(b.N), "s/dns")
	b.ReportMetric(working.Seconds()/idle.Seconds(), "x-no-op")
}

func serveAll(ctx context.Context, a *app.App, objects []*dnsRecord, secret map[string][]byte) time.Duration {
	api, err := sandbox.StartSeed(ctx, sandbox.Options{})
	Expect(err).NotTo(HaveOccurred())
	defer func() { Expect(api.Stop()).To(Succeed()) }()
	c, err := client.NewWithWatch(api.Config(), client.Options{Scheme: testenv.Scheme()})
	Expect(err).NotTo(HaveOccurred())
	Expect(c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}})).To(Succeed())
	Expect(c.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "dns"}, Data: secret})).To(Succeed())
	Expect(errors.Join(atOnce(ctx, objects, func(ctx context.Context, obj *dnsRecord) error { return c.Create(ctx, obj) })...)).To(Succeed())

	ctx, stop := context.WithTimeout(ctx, 5*time.Minute)
	stopped := make(chan error, 1)
	defer func() { stop(); Expect(<-stopped).To(Succeed()) }()
	return timed(func() {
		go func() {
			defer stop()
			stopped <- a.Run(ctx, []string{
				"--kubeconfig=" + api.Kubeconfig(), "--leader-election=false", "--metrics-bind-address=0", "--health-bind-address=0", "--log-level=error",
			})
		}()
		awaitSuccesses(ctx, c, len(objects))
	})
}

// awaitSuccesses watches again whenever the server drops a watch that has fallen behind.
func awaitSuccesses(ctx context.Context, c client.WithWatch, count int) {
	succeeded := map[string]bool{}
	for len(succeeded) < count {
		changes, err := c.Watch(ctx, &extensionsv1alpha1.DNSRecordList{})
		Expect(err).NotTo(HaveOccurred())
		for change := range changes.ResultChan() {
			obj, ok := change.Object.(*dnsRecord)
			if ok && obj.Status.LastOperation != nil && obj.Status.LastOperation.State == gardencorev1beta1.LastOperationStateSucceeded {
				succeeded[obj.Name] = true
			}
			if len(succeeded) == count {
				break
			}
		}
		changes.Stop()
	}
}
