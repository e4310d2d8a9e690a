package clientmap_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/trellis-kit/trellis/internal/netguard"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

var _ = Describe("A Map", func() {
	It("shares a client, and closes it with its last user", func(ctx SpecContext) {
		s, m := serve(echoAuthorization), newMap(clientmap.Options{})
		remote, err := m.Get(alice, secretOf(s.kubeconfig()))
		Expect(err).NotTo(HaveOccurred())
		Expect(m.Get(alice, secretOf(s.kubeconfig()))).To(BeIdenticalTo(remote))
		Expect(m.Get(bob, secretOf(s.kubeconfig()))).To(BeIdenticalTo(remote))

		m.Release(alice)
		m.Release(alice)
		Expect(fetch(ctx, remote)).To(ContainSubstring(token))
		Expect(s.open.Load()).To(BeEquivalentTo(1))
		m.Release(bob)
		Eventually(s.open.Load).Should(BeZero())
		Expect(fetch(ctx, remote)).Error().To(MatchError(ContainSubstring("no user left")))
	})

	It("follows a changed Secret, and keeps nothing of one that has turned bad", func(ctx SpecContext) {
		s, m := serve(echoAuthorization), newMap(clientmap.Options{})
		for _, current := range []string{"first", "second"} {
			remote, err := m.Get(alice, secretOf(strings.ReplaceAll(s.kubeconfig(), token, current)))
			Expect(err).NotTo(HaveOccurred())
			Expect(fetch(ctx, remote)).To(Equal("Bearer " + current))
			Eventually(s.open.Load).Should(BeEquivalentTo(1))
		}
		Expect(m.Get(alice, secretOf("?"))).Error().To(HaveOccurred())
		Eventually(s.open.Load).Should(BeZero())
	})
})

var _ = Describe("A Remote", func() {
	quick := clientmap.Options{Timeout: 500 * time.Millisecond}
	replying := func(code int, contentType, body string) *clientmap.Remote {
		return connect(clientmap.Options{}, serve(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(code)
			_, _ = io.WriteString(w, body)
		}).kubeconfig())
	}

	DescribeTable("gives up on a server that stalls", func(ctx SpecContext, sendsHeaders bool) {
		remote := connect(quick, serve(func(w http.ResponseWriter, r *http.Request) {
			if sendsHeaders {
				w.(http.Flusher).Flush()
			}
			<-r.Context().Done()
		}).kubeconfig())
		Expect(fetch(ctx, remote)).Error().To(And(MatchError(context.DeadlineExceeded), MatchError(ContainSubstring("no answer within 500ms"))))
		Expect(remote.Client().List(ctx, &corev1.NodeList{})).To(MatchError(context.DeadlineExceeded))
	}, Entry("before the headers", false), Entry("in the body", true))

	It("lets a watch made from its Config outlast the deadline", func(ctx SpecContext) {
		outlasted := make(chan struct{})
		s := serve(func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			select {
			case <-outlasted:
				echoAuthorization(w, r)
			case <-r.Context().Done():
			}
		})
		remote := connect(quick, s.kubeconfig())
		httpClient, err := rest.HTTPClientFor(remote.Config())
		Expect(err).NotTo(HaveOccurred())
		var watch *http.Response
		Eventually(func() (err error) {
			watch, err = httpClient.Get(s.URL + "?watch=true")
			return err
		}).Should(Succeed())

		Expect(fetch(ctx, remote)).Error().To(MatchError(context.DeadlineExceeded), "a request that began later")
		close(outlasted)
		Expect(watch).To(HaveHTTPBody("Bearer " + token))
	})

	It("maps given kinds without a request, also while a discovery hangs", func() {
		var requests atomic.Int32
		kinds := meta.NewDefaultRESTMapper([]schema.GroupVersion{corev1.SchemeGroupVersion})
		kinds.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
		mapper := connect(clientmap.Options{RESTMapper: kinds, Timeout: time.Hour}, serve(func(_ http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			<-r.Context().Done()
		}).kubeconfig()).Client().RESTMapper()

		go func() { _, _ = mapper.RESTMapping(schema.GroupKind{Kind: "Pod"}) }()
		Eventually(requests.Load).Should(BeEquivalentTo(1))
		Expect(mapper.RESTMapping(schema.GroupKind{Kind: "Node"})).To(HaveField("Resource.Resource", "nodes"))
		Expect(requests.Load()).To(BeEquivalentTo(1))
	})

	It("takes no more of a reply than its caller expects", func(ctx SpecContext) {
		remote := replying(http.StatusOK, "text/plain", strings.Repeat("x", 1<<20+1))
		Expect(fetch(ctx, remote)).Error().NotTo(HaveOccurred())
		Expect(fetch(netguard.WithMaxReply(ctx, 1<<20), remote)).Error().To(MatchError(ContainSubstring("longer than the limit of 1 MiB")))
	})

	DescribeTable("asks for JSON in the place of protobuf only if it limits values", func(ctx SpecContext, limit bool, asked string) {
		remote := connect(clientmap.Options{LimitValues: limit}, serve(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, r.Header.Get("Accept"))
		}).kubeconfig())
		request := remote.Discovery().RESTClient().Get().SetHeader("Accept", "application/vnd.kubernetes.protobuf;as=Table, */*")
		Expect(request.DoRaw(ctx)).To(BeEquivalentTo(asked + ";as=Table, */*"))
	}, Entry(nil, true, "application/json"), Entry(nil, false, "application/vnd.kubernetes.protobuf"))

	It("takes a long list unless it is told to limit values, as the first release did", func(ctx SpecContext) {
		long := serve(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "["+strings.Repeat("1,", 60_000)+"1]")
		}).kubeconfig()
		Expect(fetch(ctx, connect(clientmap.Options{}, long))).To(HaveSuffix("1]"))
		Expect(fetch(ctx, connect(clientmap.Options{LimitValues: true}, long))).Error().To(MatchError(ContainSubstring("limit of 50000")))
	})

	It("drops the metrics of a server that has no user left", func(ctx SpecContext) {
		clients, gone, staying := newMap(clientmap.Options{Timeout: 500 * time.Millisecond}), serve(echoAuthorization), serve(echoAuthorization)
		// alice moves on to another token for the same server.
		for _, kubeconfig := range []string{staying.kubeconfig(), gone.kubeconfig(), staying.kubeconfig() + "# rotated"} {
			remote, err := clients.Get(alice, secretOf(kubeconfig))
			Expect(err).NotTo(HaveOccurred())
			if !strings.HasSuffix(kubeconfig, "rotated") {
				_, _ = fetch(ctx, remote) // A failure is counted too.
			}
		}
		Eventually(countedHosts).WithTimeout(time.Minute).ShouldNot(ContainElement(gone.Listener.Addr().String()))
		Expect(countedHosts()).To(ContainElement(staying.Listener.Addr().String()))
	})

	It("follows no redirect", func(ctx SpecContext) {
		Expect(fetch(ctx, replying(http.StatusFound, "text/plain", ""))).Error().To(MatchError(netguard.ErrRedirect))
	})

	It("quotes nothing of a failure that is not an API server's", func(ctx SpecContext) {
		_, err := fetch(ctx, replying(http.StatusInternalServerError, "text/plain", "private page"))
		Expect(err).To(MatchError(And(ContainSubstring("Internal Server Error"), Not(ContainSubstring("private")))))
	})

	It("quotes nothing of a success that is not an API server's", func(ctx SpecContext) {
		kinds, list := meta.NewDefaultRESTMapper(nil), &metav1.PartialObjectMetadataList{}
		kinds.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
		list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
		remote := connect(clientmap.Options{RESTMapper: kinds}, serve(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"private":"page"}`)
		}).kubeconfig())
		Expect(remote.Client().List(ctx, list)).To(MatchError(HavePrefix("the answer is not a Kubernetes API server's")))
	})

	It("passes on an API server's refusal, without the token", func(ctx SpecContext) {
		_, err := fetch(ctx, replying(http.StatusForbidden, "application/json",
			`{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Forbidden","code":403,"message":"not for `+token+`"}`))
		Expect(err).To(And(Satisfy(apierrors.IsForbidden), MatchError("not for ************")))
	})
})

func countedHosts() (hosts []string, _ error) {
	families, err := metrics.Registry.Gather()
	for _, family := range families {
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				if label.GetName() == "host" {
					hosts = append(hosts, label.GetValue())
				}
			}
		}
	}
	return hosts, err
}
