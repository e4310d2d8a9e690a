package migration_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/client-go/rest"

	"github.com/trellis-kit/trellis/pkg/operation"
)

var _ = Describe("The flags of a connection", func() {
	BeforeEach(needSeeds)

	var t *team
	BeforeEach(func(ctx context.Context) { t = newSmallTeam(ctx) })

	It("act with the rights of the user that --as names", func(ctx context.Context) {
		t.add(ctx, t.extension("addon"))
		t.allow(ctx, a, rule("extensions", "get", "list"))
		Eventually(func() []byte { return t.start(ctx, "status -o name -n NS --as NS").Wait().Out.Contents() }).Should(BeEquivalentTo("extension/addon\n"))
		Expect(t.refused(ctx, "pause extension/addon -n NS --as NS")).To(ContainSubstring(`User "` + t.namespace + `" cannot patch`))
		Expect(read(ctx, a, t.extension("addon")).Annotations).NotTo(HaveKey(operation.AnnotationPaused))
		Expect(t.trellis(ctx, "pause extension/addon -n NS --as NS --as-group system:masters")).To(Equal("extension/addon paused\n"))
		Expect(t.refused(ctx, "status extension/absent -n NS --as NS")).To(ContainSubstring("trellis status -A --as=" + t.namespace + " lists"))
	})

	It("impersonate in both clusters of a move, or in one", func(ctx context.Context) {
		const move = "migrate NS --to-context seed-b --dry-run "
		Expect(t.refused(ctx, move+"--as ann")).To(MatchRegexp(`in seed-[ab]: .*User "ann" cannot`))
		Expect(t.refused(ctx, move+"--as ann --from-as-group system:masters")).To(MatchRegexp(`in seed-b: .*User "ann" cannot`))
		Expect(t.refused(ctx, move+"--from-as bob")).To(MatchRegexp(`in seed-a: .*User "bob" cannot`))
		Expect(t.trellis(ctx, move+"--as ann --as-group system:masters")).To(ContainSubstring("The checks have passed"))
	})

	It("give up on a silent --server after --request-timeout, and name it", func(ctx context.Context) {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(silent.Close)
		server := "http://" + silent.Addr().String()
		Expect(t.refused(ctx, "status --request-timeout 100ms --server "+server)).To(MatchRegexp("in " + server + ": .*(Client.Timeout|context deadline) exceeded"))
	})

	It("set no deadline for a watch", func(ctx context.Context) {
		upstream, err := url.Parse(a.Config().Host)
		Expect(err).NotTo(HaveOccurred())
		proxy, queries := httputil.NewSingleHostReverseProxy(upstream), gbytes.NewBuffer()
		proxy.Transport, err = rest.TransportFor(a.Config())
		Expect(err).NotTo(HaveOccurred())
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = queries.Write([]byte(r.URL.RawQuery + "\n"))
			proxy.ServeHTTP(w, r)
		}))
		DeferCleanup(server.Close)

		watch := t.start(ctx, "status widgets -n NS --watch --request-timeout 47s --server "+server.URL)
		Eventually(queries).Should(gbytes.Say("watch=true"))
		watch.Interrupt().Wait()
		Expect(string(queries.Contents())).To(And(ContainSubstring("timeout=47s"), Not(MatchRegexp("timeout=47s.*watch=true"))))
	})
})
