package fleet_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

const (
	benchPlants = 500
	benchPeriod = 10 * time.Second
	// pingPeriod is how long the timer of HTTP/2's health check keeps a closed connection in memory.
	pingPeriod = 31 * time.Second
)

// BenchmarkPlants compares the time between the checks of healthy Plants with none and with a tenth hanging.
func BenchmarkPlants(b *testing.B) {
	hub, ctx := benchServer(b), b.Context()
	create(ctx, hub, newNode("a", "aws:///i-1", nil, nodeReady))
	front := newFront(b, hub)
	defer serve(ctx, hub, "plant", fmt.Sprint("--health-check-period=", benchPeriod))()

	plant := func(namespace string, count int) {
		Expect(inParallel(count, func(i int) error {
			name := fmt.Sprint("p", i)
			if err := hub.Client.Create(ctx, newKubeconfig(namespace, name, front.cluster(i))); err != nil {
				return err
			}
			return hub.Client.Create(ctx, newPlant(namespace, name, name))
		})).To(Succeed())
		Eventually(func() ([]v1alpha1.Plant, error) {
			var list v1alpha1.PlantList
			err := hub.Client.List(ctx, &list, client.InNamespace(namespace))
			return list.Items, err
		}).WithPolling(time.Second).Should(HaveEach(HaveField("Status.ClusterInfo", Not(BeNil()))))
	}
	uproot := func(namespace string, count int) {
		Expect(inParallel(count, func(i int) error {
			meta := named(namespace, fmt.Sprint("p", i))
			return errors.Join(hub.Client.Delete(ctx, &v1alpha1.Plant{ObjectMeta: meta}), hub.Client.Delete(ctx, &corev1.Secret{ObjectMeta: meta}))
		})).To(Succeed())
		Eventually(secretsIn).WithArguments(ctx, hub, namespace).WithPolling(time.Second).Should(BeEmpty())
	}
	for b.Loop() {
		namespace := hub.Namespace(ctx)
		plant(namespace, 1) // Warms up whatever is made once.
		uproot(namespace, 1)
		reportFootprint(b, "before")

		start := time.Now()
		plant(namespace, benchPlants)
		planting := time.Since(start)
		reportFootprint(b, "during")
		written := writesSoFar()
		calmMean, calmWorst := front.measure()
		steadyWrites := writesSoFar() - written

		front.hanging.Store(true)
		time.Sleep(benchPeriod + benchPeriod/2 + time.Second) // Until each has timed out once.
		written = writesSoFar()
		mean, worst := front.measure()
		b.ReportMetric(steadyWrites+writesSoFar()-written, "steady-writes")
		b.ReportMetric(mean/calmMean, "x-mean")
		b.ReportMetric(worst/calmWorst, "x-worst")
		b.ReportMetric(worst, "s-worst")

		start = time.Now()
		uproot(namespace, benchPlants)
		b.ReportMetric(time.Since(start).Seconds()/planting.Seconds(), "x-delete")
		front.hanging.Store(false)
		time.Sleep(pingPeriod)
		reportFootprint(b, "after")
	}
	b.ReportMetric(0, "ns/op")
}

// front makes one API server look like many clusters, each under its own path, and notes when they are checked.
type front struct {
	*httptest.Server
	hanging atomic.Bool

	mu        sync.Mutex
	lastCheck [benchPlants]time.Time
	gaps      []float64
}

func newFront(b *testing.B, server *testenv.Seed) *front {
	target, _ := url.Parse(server.Config().Host)
	proxy, f := httputil.NewSingleHostReverseProxy(target), &front{}
	var err error
	proxy.Transport, err = rest.TransportFor(server.Config())
	Expect(err).NotTo(HaveOccurred())
	f.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		number, path, _ := strings.Cut(r.URL.Path[1:], "/")
		i, _ := strconv.Atoi(number)
		switch frail := i%10 == 9; {
		case frail && f.hanging.Load():
			<-r.Context().Done()
			return
		case !frail && path == "healthz":
			f.noteCheck(i)
		}
		r.URL.Path = "/" + path
		proxy.ServeHTTP(w, r)
	}))
	f.EnableHTTP2 = true
	f.StartTLS()
	b.Cleanup(f.Close)
	return f
}

func (f *front) cluster(i int) *rest.Config {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.Certificate().Raw})
	return &rest.Config{Host: fmt.Sprint(f.URL, "/", i), TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
}

func (f *front) noteCheck(i int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.gaps = append(f.gaps, time.Since(f.lastCheck[i]).Seconds())
	f.lastCheck[i] = time.Now()
}

// measure returns the seconds between two checks of a Plant, over three periods. One that starves counts too.
func (f *front) measure() (mean, worst float64) {
	f.mu.Lock()
	f.gaps = nil
	f.mu.Unlock()
	time.Sleep(3 * benchPeriod)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, gap := range f.gaps {
		mean += gap / float64(len(f.gaps))
	}
	worst = slices.Max(f.gaps)
	for _, last := range f.lastCheck {
		if !last.IsZero() {
			worst = max(worst, time.Since(last).Seconds())
		}
	}
	return mean, worst
}
