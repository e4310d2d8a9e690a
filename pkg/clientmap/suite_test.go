package clientmap_test

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

func TestClientmap(t *testing.T) { specs.Run(t, "clientmap") }

const token = "s3cr3t-t0k3n"

var alice, bob = client.ObjectKey{Name: "alice"}, client.ObjectKey{Name: "bob"}

// server is for what a real API server will not do. The suite in test/fleet has real ones.
type server struct {
	*httptest.Server
	open atomic.Int32
}

func serve(handler http.HandlerFunc) *server {
	s := &server{Server: httptest.NewUnstartedServer(handler)}
	s.EnableHTTP2, s.Config.ErrorLog = true, log.New(GinkgoWriter, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		s.open.Add(map[http.ConnState]int32{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	s.StartTLS()
	DeferCleanup(s.Close)
	return s
}

func echoAuthorization(w http.ResponseWriter, r *http.Request) {
	_, _ = io.WriteString(w, r.Header.Get("Authorization"))
}

func (s *server) authority() string {
	return "certificate-authority-data: " + base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

func (s *server) kubeconfig() string {
	return kubeconfig("server: "+s.URL+"\n    "+s.authority(), "token: "+token)
}

func kubeconfig(cluster, user string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: main
contexts:
- name: main
  context: {cluster: edge, user: me}
clusters:
- name: edge
  cluster:
    %s
users:
- name: me
  user:
    %s
`, cluster, user)
}

func secretOf(kubeconfig string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "access"}, Data: map[string][]byte{clientmap.SecretKey: []byte(kubeconfig)}}
}

func newMap(opts clientmap.Options) *clientmap.Map {
	m := clientmap.New(opts)
	DeferCleanup(m.Close)
	return m
}

func connect(opts clientmap.Options, kubeconfig string) *clientmap.Remote {
	GinkgoHelper()
	remote, err := newMap(opts).Get(alice, secretOf(kubeconfig))
	Expect(err).NotTo(HaveOccurred())
	return remote
}

func fetch(ctx context.Context, remote *clientmap.Remote) (string, error) {
	result := remote.Discovery().RESTClient().Get().AbsPath("/healthz").Do(ctx)
	body, _ := result.Raw()
	return string(body), result.Error()
}
