package webhook_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// balancer is a Service: it hands each connection to the next of its replicas, and never tries another.
type balancer struct {
	net.Listener
	replicas atomic.Pointer[[]probe]
}

func newBalancer() *balancer {
	b := &balancer{Listener: must(net.Listen("tcp", "127.0.0.1:0"))}
	b.route()
	DeferCleanup(b.Close)
	go func() {
		for i := 0; ; i++ {
			conn, err := b.Accept()
			if err != nil {
				return
			}
			go b.pass(conn, i)
		}
	}()
	return b
}

func (b *balancer) route(replicas ...probe) { b.replicas.Store(new(slices.Clone(replicas))) }

func (b *balancer) pass(conn net.Conn, i int) {
	defer conn.Close()
	replicas := *b.replicas.Load()
	if len(replicas) == 0 {
		return
	}
	replica, err := net.Dial("tcp", replicas[i%len(replicas)].address)
	if err != nil {
		return
	}
	go func() {
		defer replica.Close()
		_, _ = io.Copy(replica, conn)
	}()
	_, _ = io.Copy(conn, replica)
}

func trusted(bundle []byte) []*x509.Certificate { return must(certutil.ParseCertsPEM(bundle)) }

func seedBundle(ctx context.Context) ([]byte, error) {
	config, err := mutatingConfiguration(ctx)
	if err != nil {
		return nil, err
	}
	return config.Webhooks[0].ClientConfig.CABundle, nil
}

// handshake connects anew, as an API server may at any time, and returns the name of the CA that it ends up trusting.
func handshake(address string, bundle []byte) (string, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	conn, err := tls.Dial("tcp", address, &tls.Config{RootCAs: roots})
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return conn.ConnectionState().VerifiedChains[0][1].SerialNumber.String(), nil
}

// stream calls the webhooks until the function that it returns is called, which expects that no call has failed.
// Since the API server keeps its connections, it also makes new ones, with a bundle that is a moment old.
func stream(ctx context.Context, address string) (end func()) {
	var (
		mu       sync.Mutex
		failures []error
		calls    int
		callers  sync.WaitGroup
	)
	running, stop := context.WithCancel(context.Background())
	request := func() error { return callMutator(ctx, seed.Client) }
	connect := func() error {
		bundle, err := seedBundle(ctx)
		if err == nil {
			<-time.After(period / 10)
			_, err = handshake(address, bundle)
		}
		return err
	}
	for _, call := range []func() error{request, request, connect} {
		callers.Go(func() {
			for pace := time.Tick(20 * time.Millisecond); running.Err() == nil; <-pace {
				err := call()
				mu.Lock()
				if calls++; err != nil {
					failures = append(failures, err)
				}
				mu.Unlock()
			}
		})
	}
	DeferCleanup(func() { stop(); callers.Wait() })
	return func() {
		GinkgoHelper()
		stop()
		callers.Wait()
		AddReportEntry("calls", calls)
		Expect(calls).To(BeNumerically(">", 10))
		Expect(failures).To(BeEmpty())
	}
}

var _ = Describe("The certificates", func() {
	BeforeEach(needName)

	signerOf := func(ctx context.Context, p probe) (string, error) {
		bundle, err := seedBundle(ctx)
		if err != nil {
			return "", err
		}
		return handshake(p.address, bundle)
	}
	currentCA := func(ctx context.Context) string { return trusted(must(seedBundle(ctx)))[0].SerialNumber.String() }
	expectCAs := func(ctx context.Context, count int) {
		GinkgoHelper()
		Eventually(seedBundle).WithContext(ctx).Should(WithTransform(trusted, HaveLen(count)))
	}

	// The clock begins in the past, because the API server checks certificates by the real one.
	It("are rotated, and two replicas restarted, with no request failing", func(ctx context.Context) {
		shiftClock(-23 * day)
		service := newBalancer()
		flags := []string{"--leader-election", "--webhook-config-url=" + service.Addr().String(), "--webhook-drain-period=2s"}
		replicas := []probe{launch(nil, flags...), launch(nil, flags...)}
		for _, p := range replicas {
			Eventually(p.readiness()).Should(Equal("ok"))
		}
		service.route(replicas...)
		expectCalls(ctx, seed.Client)
		Expect(secretsNamed(ctx, caSecrets)).To(HaveLen(1))
		first, end := currentCA(ctx), stream(ctx, service.Addr().String())
		restart := func(i int) {
			former, fresh := replicas[i], start(flags...)
			service.route(append(slices.Clone(replicas), fresh)...)
			former.Terminate()
			Eventually(former.readiness()).Should(ContainSubstring("webhooks failed"))
			replicas[i] = fresh
			service.route(replicas...)
			Eventually(former.Session).Should(gexec.Exit(0))
		}

		By("renewing the CA on its twentieth day, in the middle of a rolling restart")
		shiftClock(-2 * day)
		restart(0)
		expectCAs(ctx, 2)
		restart(1)
		second := currentCA(ctx)
		Expect(second).NotTo(Equal(first))
		for _, p := range replicas {
			Eventually(signerOf).WithArguments(ctx, p).Should(Equal(second))
		}

		By("dropping the old one a day later")
		shiftClock(-day + time.Minute)
		expectCAs(ctx, 1)
		Eventually(secretsNamed).WithArguments(ctx, caSecrets).Should(HaveLen(1))
		Eventually(secretsNamed).WithArguments(ctx, serverSecrets).Should(HaveLen(1))

		By("replacing a CA whose Secrets are lost")
		Expect(seed.Client.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(name), client.MatchingFields{"type": "Opaque"})).To(Succeed())
		Eventually(seedBundle).WithContext(ctx).Should(WithTransform(trusted, ConsistOf(HaveField("SerialNumber.String()", Not(Equal(second))))))
		end()
	})

	It("change CA only once the shoots have it, or a day has passed", func(ctx context.Context) {
		shiftClock(-23 * day)
		awake, asleep, left := newShoot(ctx), newShoot(ctx), newShoot(ctx)
		Expect(seed.Client.Patch(ctx, clusterOf(asleep, ""), client.RawPatch(client.Merge.Type(), []byte(`{"spec":{"shoot":{"spec":{"hibernation":{"enabled":true}}}}}`)))).To(Succeed())
		p := start()
		for _, shoot := range []string{awake, asleep, left} {
			Eventually(shootConfiguration).WithArguments(ctx, shoot).Should(HaveField("Webhooks", HaveLen(1)))
		}
		Expect(seed.Client.Delete(ctx, must(shootResource(ctx, left)))).To(Succeed())
		expectWait := func() {
			GinkgoHelper()
			former := must(signerOf(ctx, p))
			for range 5 {
				Eventually(p.Err).Should(gbytes.Say("Waiting for shoots to trust the new CA.*" + awake))
			}
			Expect(signerOf(ctx, p)).To(And(Equal(former), Not(Equal(currentCA(ctx)))))
			for _, shoot := range []string{awake, asleep} {
				Expect(must(shootConfiguration(ctx, shoot)).Webhooks[0].ClientConfig.CABundle).To(Equal(must(seedBundle(ctx))))
			}
		}

		shiftClock(-2 * day)
		expectWait()
		mr := must(shootResource(ctx, awake))
		mr.Status = resourcesv1alpha1.ManagedResourceStatus{ObservedGeneration: mr.Generation, Conditions: []gardencorev1beta1.Condition{{
			Type: resourcesv1alpha1.ResourcesApplied, Status: gardencorev1beta1.ConditionTrue, LastTransitionTime: metav1.Now(), LastUpdateTime: metav1.Now(),
		}}}
		Expect(seed.Client.Status().Update(ctx, mr)).To(Succeed())
		Eventually(signerOf).WithArguments(ctx, p).Should(Equal(currentCA(ctx)))
		Expect(shootResource(ctx, left)).Error().To(Satisfy(apierrors.IsNotFound))

		By("giving up on a shoot that does not get the next one")
		Eventually(secretsNamed).WithArguments(ctx, serverSecrets).Should(HaveLen(1))
		Expect(p.Err.Clear()).To(Succeed())
		Expect(seed.Client.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(name), client.MatchingLabels{"name": "ca-" + name + "-webhook"})).To(Succeed())
		expectWait()
		shiftClock(-day + time.Minute)
		Eventually(signerOf).WithArguments(ctx, p).Should(Equal(currentCA(ctx)))
	})

	It("are not changed while the new CA cannot be published", func(ctx context.Context) {
		shiftClock(-23 * day)
		door, through := openDoor()
		p := start(through)
		expectCalls(ctx, seed.Client)
		first := currentCA(ctx)
		door.Disturb(testenv.Always, testenv.Patches("caBundle"), testenv.Refuse(403))
		shiftClock(-2 * day)
		Eventually(secretsNamed).WithArguments(ctx, caSecrets).Should(HaveLen(2))
		shiftClock(0)
		for range 5 {
			Eventually(p.Err).Should(gbytes.Say("cannot be written"))
		}
		Expect(signerOf(ctx, p)).To(Equal(first))
		end := stream(ctx, p.address)
		door.Mend()
		Eventually(signerOf).WithArguments(ctx, p).ShouldNot(Equal(first))
		expectCAs(ctx, 1)
		end()
	})

	It("are made anew after a stop that outlasted the CA, and a replica is not ready with an expired one", func(ctx context.Context) {
		shiftClock(-40 * day)
		door, through := openDoor()
		p := start(through)
		door.Disturb(testenv.Always, testenv.Writes, testenv.Refuse(403))
		shiftClock(0)
		Eventually(p.readiness()).Should(ContainSubstring("webhooks failed"))
		p.stop()
		start()
		expectCalls(ctx, seed.Client)
	})

	It("keep their CA when the address changes", func(ctx context.Context) {
		p := start("--webhook-config-mode=service")
		expectCAs(ctx, 1)
		first := currentCA(ctx)
		p.stop()
		Expect(signerOf(ctx, start())).To(Equal(first))
		Eventually(secretsNamed).WithArguments(ctx, serverSecrets).Should(HaveLen(1))
	})
})
