package secretsync

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/extensions/internal/fleet"
	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/clientmap"
	"github.com/trellis-kit/trellis/pkg/controller"
)

// scriptedSeed lists two pages, and answers a watch as told, which a real API server cannot be made to do.
func scriptedSeed(code int, watched string) *target {
	return seedOf(func(w http.ResponseWriter, r *http.Request) {
		defer GinkgoRecover()
		const page = `{"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadataList","metadata":{"resourceVersion":"7","continue":%q},` +
			`"items":[{"metadata":{"name":%q,"uid":"u","annotations":{"trellis.dev/copied-from":"hub"}}}]}`
		w.Header().Set("Content-Type", "application/json")
		switch query := r.URL.Query(); {
		case query.Has("watch"):
			Expect(query.Get("resourceVersion")).To(Equal("7"))
			w.WriteHeader(code)
			_, _ = io.WriteString(w, watched)
		case query.Has("continue"):
			fmt.Fprintf(w, page, "", "second")
		default:
			Expect(query).To(And(HaveKey("limit"), Not(HaveKey("resourceVersion"))))
			fmt.Fprintf(w, page, "more", "first")
		}
	})
}

func seedOf(handler http.HandlerFunc) *target {
	server := httptest.NewTLSServer(handler)
	DeferCleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"it": {Server: server.URL, CertificateAuthorityData: authority}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"me": {Token: "unchecked"}},
		Contexts:  map[string]*clientcmdapi.Context{"it": {Cluster: "it", AuthInfo: "me"}}, CurrentContext: "it",
	})
	Expect(err).NotTo(HaveOccurred())
	h, clients := &hub{opts: controller.Options{Namespace: "fleet"}, cache: fake.NewFakeClient()}, fleet.NewClients(clientmap.Options{})
	DeferCleanup(clients.Close)
	remote, err := clients.Get(h.key("seed"), &corev1.Secret{Data: map[string][]byte{clientmap.SecretKey: kubeconfig}})
	Expect(err).NotTo(HaveOccurred())
	t := newTarget(h, identity{remote: remote}, reporter{seed: &v1alpha1.Seed{}})
	DeferCleanup(t.queue.ShutDown)
	return t
}

func failure(code int, reason string) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Status","status":"Failure","code":%d,"reason":%q,"message":"not now"}`, code, reason)
}

var _ = DescribeTable("A round of list and watch ends",
	func(ctx SpecContext, code int, watched string, outcome OmegaMatcher) {
		t := scriptedSeed(code, watched)
		Expect(t.listAndWatch(ctx)).To(outcome)
		Expect(t.view.onSeed).To(And(HaveKey("first"), HaveKeyWithValue("second", remoteSecret{uid: "u", copiedFrom: "hub"})))
	},
	Entry("with a refusal that the reflector would retry", 429, failure(429, "TooManyRequests"), MatchError("watching its Secrets: not now")),
	Entry("with a failure that it would only log", 200, `{"type":"ERROR","object":`+failure(500, "InternalError")+`}`, MatchError("watching its Secrets: not now")),
	Entry("quietly when the version has expired", 200, `{"type":"ERROR","object":`+failure(410, "Expired")+`}`, Succeed()),
	Entry("quietly when the server ends the watch", 200,
		`{"type":"ADDED","object":{"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadata","metadata":{"name":"third","resourceVersion":"8"}}}`, Succeed()),
)

var _ = Describe("A seed that names new Secrets without end", func() {
	const kind = `"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadata`

	It("fails its list", func(ctx SpecContext) {
		t := seedOf(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{%sList","metadata":{"continue":"more"},"items":[%s{}]}`, kind, strings.Repeat("{},", 40_000))
		})
		Expect(t.listAndWatch(ctx)).To(MatchError(ContainSubstring("limit of 128 MiB")))
	})

	It("is listed again before its watch fills the memory", func(ctx SpecContext) {
		t := scriptedSeed(http.StatusOK, "")
		Expect(t.listAndWatch(ctx)).To(Succeed())
		watching, end := context.WithCancelCause(ctx)
		r := &round{target: t, ctx: watching, end: end, kept: maxKept - 2*secretOverhead}
		for _, name := range []string{"fits", "too-many"} {
			Expect(r.Add(&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}})).To(Succeed())
		}
		Expect(context.Cause(watching)).To(MatchError(errListAgain))
		Expect(t.view.onSeed).To(And(HaveKey("fits"), Not(HaveKey("too-many"))))
	})
})
