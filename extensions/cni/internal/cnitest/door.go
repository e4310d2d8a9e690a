package cnitest

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Door passes requests on to an API server. It notes each one, and lets a test stand in their way.
type Door struct {
	*httptest.Server

	mu       sync.Mutex
	requests []string
	keeper   Keeper
}

// Keeper returns the status with which a request is turned away, or 0 to let it pass. It may take its time.
type Keeper func(*http.Request) int

// OpenDoor returns a door through which requests have the identity of the configuration.
func OpenDoor(config *rest.Config) *Door {
	quiet := log.New(io.Discard, "", 0)
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(config.Host)))
	proxy.Transport, proxy.ErrorLog = must(rest.TransportFor(config)), quiet
	d := &Door{}
	d.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if status := d.admit(req); status != 0 {
			w.WriteHeader(status)
			return
		}
		proxy.ServeHTTP(w, req)
	}))
	d.EnableHTTP2, d.Config.ErrorLog = true, quiet
	d.StartTLS()
	return d
}

func (d *Door) admit(req *http.Request) int {
	d.mu.Lock()
	d.requests = append(d.requests, req.Method+" "+req.URL.Path)
	keeper := d.keeper
	d.mu.Unlock()
	if keeper == nil {
		return 0
	}
	return keeper(req)
}

// Keep sets the keeper, or with nil opens the door again.
func (d *Door) Keep(keeper Keeper) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.keeper = keeper
}

// Requests returns those since the last call, each as METHOD PATH.
func (d *Door) Requests() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	requests := d.requests
	d.requests = nil
	return requests
}

// Writes is Requests without the reads. A dry run counts as a write.
func (d *Door) Writes() []string {
	return slices.DeleteFunc(d.Requests(), func(request string) bool { return strings.HasPrefix(request, http.MethodGet) })
}

// Kubeconfig leads through the door.
func (d *Door) Kubeconfig() []byte {
	return Kubeconfig(d.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: d.Certificate().Raw}), "")
}

// Kubeconfig returns one for a server, its authority and a token.
func Kubeconfig(server string, authority []byte, token string) []byte {
	return must(clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: server, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}))
}
