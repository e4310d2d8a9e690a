package sweep

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// writeTimeout is longer than the API server's own.
const writeTimeout = 2 * time.Minute

// errDropped has the proxy end a request without a reply.
var errDropped = errors.New("the request is dropped")

// request is what the path and the method of a request say.
type request struct {
	method                       string
	resource                     schema.GroupVersionResource
	namespace, name, subresource string
	dryRun                       bool
}

func parseRequest(req *http.Request) request {
	r := request{method: req.Method, dryRun: req.URL.Query().Has("dryRun")}
	parts := strings.Split(strings.Trim(req.URL.Path, "/"), "/")
	if parts[0] == "api" {
		parts = slices.Insert(parts, 1, "")
	}
	if len(parts) < 4 || parts[0] != "api" && parts[0] != "apis" {
		return r
	}
	r.resource.Group, r.resource.Version, parts = parts[1], parts[2], parts[3:]
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		r.namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	r.resource.Resource, r.name, r.subresource = parts[0], parts[1], parts[2]
	return r
}

// writes reports whether the request can change what is stored.
func (r request) writes() bool {
	reads := r.method == http.MethodGet || r.method == http.MethodHead || r.method == http.MethodOptions
	asks := r.resource.Group == "authorization.k8s.io" || r.resource.Group == "authentication.k8s.io"
	return !reads && !asks && !r.dryRun && r.resource.Resource != ""
}

// incidental reports whether the request is for a Lease or an event. Those come at unpredictable times, so they are not
// counted: the nth write must be the same one when a story is replayed.
func (r request) incidental() bool {
	return r.resource.GroupResource() == leases || r.resource.Resource == "events" && slices.Contains([]string{"", "events.k8s.io"}, r.resource.Group)
}

// reply is the API server's answer to a write.
type reply struct {
	code int
	body []byte
}

// witness is shown the requests of one process.
type witness interface {
	read(request)
	// write decides whether the write is sent, and by its error whether the reply is delivered.
	write(ctx context.Context, r request, send func() (reply, error)) error
}

// proxy stands before the API server. It has TLS because clients send a token over nothing else, and a token because
// it gives an administrator's access.
type proxy struct {
	target      *url.URL
	transport   http.RoundTripper
	certificate tls.Certificate
	authority   []byte
	token       string
}

func newProxy(config *rest.Config) (*proxy, error) {
	target, _, urlErr := rest.DefaultServerUrlFor(config)
	transport, transportErr := rest.TransportFor(config)
	chain, key, certErr := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err := errors.Join(urlErr, transportErr, certErr); err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(chain, key)
	return &proxy{target: target, transport: transport, certificate: certificate, authority: chain, token: rand.Text()}, err
}

// open listens on loopback for one process, and writes the kubeconfig that leads there.
func (p *proxy) open(w witness, kubeconfig string) (io.Closer, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	const name = "sweep"
	err = clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + listener.Addr().String(), CertificateAuthorityData: p.authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: p.token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, kubeconfig)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	silent := log.New(io.Discard, "", 0) // Every kill breaks connections.
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(p.target)
			r.Out.Header.Del("Authorization")
		},
		Transport: witnessed{p.transport, w}, FlushInterval: -1, ErrorLog: silent,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	server := &http.Server{Handler: p.guard(forward), ErrorLog: silent, TLSConfig: &tls.Config{Certificates: []tls.Certificate{p.certificate}}}
	go func() { _ = server.ServeTLS(listener, "", "") }() // It ends with Close.
	return server, nil
}

func (p *proxy) guard(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "Bearer "+p.token {
			http.Error(w, "use the token in $KUBECONFIG", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, req)
	}
}

type witnessed struct {
	next    http.RoundTripper
	witness witness
}

func (t witnessed) RoundTrip(req *http.Request) (response *http.Response, err error) {
	r := parseRequest(req)
	if !r.writes() {
		t.witness.read(r)
		return t.next.RoundTrip(req)
	}
	// A write whose client dies must have landed or failed by the time that the object is read again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(req.Context()), writeTimeout)
	defer cancel()
	req = req.Clone(ctx)
	req.Header.Del("Accept-Encoding")
	if strings.Contains(req.Header.Get("Accept"), "protobuf") { // Every client also reads JSON, and so can we.
		req.Header.Set("Accept", "application/json")
	}
	err = t.witness.write(ctx, r, func() (reply, error) {
		answer, err := t.next.RoundTrip(req)
		if err != nil {
			return reply{}, err
		}
		defer answer.Body.Close()
		body, err := io.ReadAll(answer.Body)
		response = new(*answer)
		response.Body = io.NopCloser(bytes.NewReader(body))
		return reply{response.StatusCode, body}, err
	})
	if err != nil {
		return nil, err
	}
	return response, nil
}
