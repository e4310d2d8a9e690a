package limits_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"

	"github.com/trellis-kit/trellis/internal/netguard"
	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

// serveKinds plays a cluster that is asked for each API version on its own. Its version g/v0 is down.
func serveKinds(versions int, kinds repeated) string {
	var list []string
	for i := range versions {
		list = append(list, fmt.Sprintf(`{"groupVersion":"g/v%d","version":"v%[1]d"}`, i))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", inJSON)
		switch r.URL.Path {
		case "/api":
			fmt.Fprint(w, "{}")
		case "/apis":
			fmt.Fprintf(w, `{"groups":[{"name":"g","versions":[%s]}]}`, strings.Join(list, ","))
		case "/apis/g/v0":
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			fmt.Fprintf(w, `{"groupVersion":%q,"resources":[`, strings.TrimPrefix(r.URL.Path, "/apis/"))
			kinds.writeTo(w)
		}
	}))
	DeferCleanup(server.Close)
	return server.URL
}

func remoteAt(server string) *clientmap.Remote {
	GinkgoHelper()
	remote, err := connect(kubeconfigFor(server))
	Expect(err).NotTo(HaveOccurred())
	return remote
}

// allKinds begins the one reply in which a newer cluster lists all its kinds.
const allKinds = `{"items":[{"versions":[{"version":"v1","resources":[`

var (
	thing      = schema.GroupKind{Group: "g", Kind: "Thing"}
	oneKind    = repeated{tail: `{"name":"things","kind":"Thing"}]}`}
	emptyKinds = repeated{item: "{},", count: 40_000, tail: oneKind.tail}
)

var _ = Describe("Discovery", func() {
	It("runs out of memory without our limits, though each reply is small", func() {
		specs.ExceedsCaps(func() {
			_, _, _ = discovery.NewDiscoveryClientForConfigOrDie(&rest.Config{Host: serveKinds(200, emptyKinds), QPS: -1}).ServerGroupsAndResources()
		})
	})

	DescribeTable("is refused under the caps", func(versions int, kinds repeated, limit string) {
		specs.Capped(func() {
			remote := remoteAt(serveKinds(versions, kinds))
			Expect(remote.Client().RESTMapper().RESTMapping(thing)).Error().To(MatchError(ContainSubstring(limit)))

			asHelmDoes := memory.NewMemCacheClient(netguard.Discovery{DiscoveryClient: discovery.NewDiscoveryClientForConfigOrDie(remote.Config())})
			Expect(asHelmDoes.ServerGroupsAndResources()).Error().To(MatchError(ContainSubstring(limit)))
		})
	},
		Entry("for many API versions", 40_000, oneKind, "more API versions than the limit of 2000"),
		Entry("for many kinds in all", 200, emptyKinds, "kinds take more than the limit of 8 MiB"),
		Entry("if no API version lists its kinds", 20, repeated{item: " ", count: endless}, "no API version lists its kinds"),
	)

	DescribeTable("in one reply is refused under the caps", func(format string, answer repeated, limit string) {
		specs.Capped(func() {
			Expect(remoteAt(serve(format, answer)).Client().RESTMapper().RESTMapping(thing)).Error().To(MatchError(ContainSubstring(limit)))
		})
	},
		Entry("for many kinds", discovery.AcceptV2,
			repeated{allKinds, `{"resource":"a","responseKind":{"kind":"` + strings.Repeat("A", 253) + `"}},`, 40_000, "{}]}]}]}"}, "limit of 8 MiB"),
		Entry("for a long name with many subresources", discovery.AcceptV2,
			repeated{allKinds + `{"resource":"` + strings.Repeat("a", 100_000) + `","subresources":[`, `{"responseKind":{"kind":"A"}},`, 10_000, "{}]}]}]}]}"},
			"limit of 253 bytes"),
		Entry("for a version that is named again and again", inJSON,
			repeated{`{"groups":[{"name":"g","versions":[`, `{"groupVersion":"g/v1"},`, 1000, "{}]}]}"}, `"g/v1" twice`),
		Entry("for a long name of a group", inJSON, repeated{`{"groups":[{"versions":[{}],"name":"`, "g", 100_000, `"}]}`}, "limit of 253 bytes"),
	)

	It("finds on a real API server what client-go finds, in one reply or version by version", func(ctx SpecContext) {
		plain := discovery.NewDiscoveryClientForConfigOrDie(testenv.StartSeed(ctx).Config())
		for _, plain.UseLegacyDiscovery = range []bool{false, true} {
			Eventually(func(g Gomega) { // The server lists new CRDs by and by.
				groups, kinds, err := plain.ServerGroupsAndResources()
				g.Expect(groups, err).To(ContainElement(HaveField("Name", "extensions.gardener.cloud")))
				ourGroups, ourKinds, err := netguard.Discovery{DiscoveryClient: plain}.ServerGroupsAndResources()
				g.Expect(ourGroups, err).To(ConsistOf(groups))
				g.Expect(ourKinds).To(ConsistOf(kinds))
			}).Should(Succeed())
		}
	})

	It("finds the kinds of as many API versions as the limit allows, and names the one that is down", func() {
		remote := remoteAt(serveKinds(2000, oneKind))
		Expect(remote.Client().RESTMapper().RESTMappings(thing)).To(HaveLen(1999))

		_, _, err := netguard.Discovery{DiscoveryClient: discovery.NewDiscoveryClientForConfigOrDie(remote.Config())}.ServerGroupsAndResources()
		Expect(err).To(HaveField("Groups", And(HaveLen(1), HaveKey(schema.GroupVersion{Group: "g", Version: "v0"}))))
	})
})
