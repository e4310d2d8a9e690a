package testenv

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Door is a proxy to an API server, for the [Traffic] of a client that takes only a kubeconfig.
type Door struct {
	Traffic
	*httptest.Server
}

// OpenDoor returns a door through which requests have the identity of the configuration. The caller closes it.
func OpenDoor(config *rest.Config) *Door {
	ginkgo.GinkgoHelper()
	target, err := url.Parse(config.Host)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	upstream, err := rest.TransportFor(config)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())

	d, quiet := &Door{}, log.New(io.Discard, "", 0)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.ErrorLog = d.Wrap(upstream), quiet
	// The client is to get no reply, rather than a proxy's.
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	d.Server = httptest.NewUnstartedServer(proxy)
	d.EnableHTTP2, d.Config.ErrorLog = true, quiet
	d.StartTLS()
	return d
}

// Kubeconfig leads through the door.
func (d *Door) Kubeconfig() []byte {
	return Kubeconfig(d.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: d.Certificate().Raw}), "")
}

// Kubeconfig returns one for a server, its authority and a token.
func Kubeconfig(server string, authority []byte, token string) []byte {
	ginkgo.GinkgoHelper()
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: server, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	})
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	return kubeconfig
}
