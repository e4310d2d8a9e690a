package conformance

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"path/filepath"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// tripwire stands between a provider and its seed, to crash the provider at an exact write.
type tripwire struct {
	kubeconfig string
	proxy      *httputil.ReverseProxy
	trap       atomic.Pointer[trap]
}

type trap struct {
	victim       *gexec.Session
	object, text string
}

func newTripwire(seed *testenv.Seed) *tripwire {
	GinkgoHelper()
	target, err := url.Parse(seed.Config().Host)
	Expect(err).NotTo(HaveOccurred())
	w := &tripwire{kubeconfig: filepath.Join(GinkgoT().TempDir(), "kubeconfig"), proxy: httputil.NewSingleHostReverseProxy(target)}
	w.proxy.FlushInterval, w.proxy.ErrorLog = -1, log.New(GinkgoWriter, "", 0)
	w.proxy.Transport, err = rest.TransportFor(seed.Config())
	Expect(err).NotTo(HaveOccurred())

	server := httptest.NewServer(w)
	DeferCleanup(server.Close)
	Expect(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"seed": {Server: server.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"seed": {Cluster: "seed"}},
		CurrentContext: "seed",
	}, w.kubeconfig)).To(Succeed())
	return w
}

// killAfter lets the next write to an object that contains the text be stored, and kills the writer before the reply.
func (w *tripwire) killAfter(victim *gexec.Session, object, text string) {
	w.trap.Store(&trap{victim, object, text})
}

func (w *tripwire) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A cut body fails at the API server.
	r.Body = io.NopCloser(bytes.NewReader(body))
	t := w.trap.Load()
	if t == nil || path.Base(r.URL.Path) != t.object || !bytes.Contains(body, []byte(t.text)) {
		w.proxy.ServeHTTP(reply, r)
		return
	}
	held := httptest.NewRecorder()
	if w.proxy.ServeHTTP(held, r); held.Code == http.StatusOK {
		<-t.victim.Kill().Exited
	}
	reply.WriteHeader(held.Code)
}
