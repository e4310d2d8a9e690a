package clientmap

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/netguard"
	"github.com/trellis-kit/trellis/internal/spans"
	"github.com/trellis-kit/trellis/internal/writes"
)

// Remote is the way to one cluster. It works until its last user is released.
type Remote struct {
	client    client.WithWatch
	discovery *discovery.DiscoveryClient
	config    *rest.Config
	close     context.CancelFunc
}

// Client returns a client that reads from the API server. Its RESTMapper discovers kinds as they are needed.
func (r *Remote) Client() client.WithWatch { return r.client }

// Discovery returns an uncached discovery client. Its RESTClient reaches any path, such as /healthz.
func (r *Remote) Discovery() discovery.DiscoveryInterface { return r.discovery }

// Config returns a new copy of the validated configuration, for libraries that make their own clients. Those share
// the Remote's connections, guards and deadlines: TLS is settled in its Transport, which must be kept.
func (r *Remote) Config() *rest.Config { return rest.CopyConfig(r.config) }

func newRemote(kubeconfig []byte, opts Options) (*Remote, error) {
	parsed, err := parse(kubeconfig, opts)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := rest.TLSConfigFor(parsed)
	if err != nil {
		return nil, fmt.Errorf("%w; check certificate-authority-data, client-certificate-data and client-key-data", err)
	}
	life, end := context.WithCancel(context.Background())
	// client-go's own transports sit in a global cache, and cannot be closed.
	connections := utilnet.SetTransportDefaults(&http.Transport{
		Proxy: parsed.Proxy, TLSClientConfig: tlsConfig, DisableCompression: parsed.DisableCompression,
		DialContext: dialWithin(life), TLSHandshakeTimeout: opts.Timeout, MaxIdleConnsPerHost: 25,
	})
	remote := &Remote{close: end, config: &rest.Config{
		Host: parsed.Host, BearerToken: parsed.BearerToken, Username: parsed.Username, Password: parsed.Password,
		UserAgent: rest.DefaultKubernetesUserAgent(), QPS: -1, WarningHandler: rest.NoWarnings{},
		Transport: &guard{
			next: writes.Guard{Next: netguard.RefuseRedirects(spans.Transport(connections))}, life: life, timeout: opts.Timeout,
			credentials: []string{parsed.BearerToken, parsed.Password}, limitValues: opts.LimitValues,
		},
	}}
	if opts.QPS > 0 { // One limiter for all kinds, and for the clients that are made of Config.
		remote.config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(opts.QPS, cmp.Or(max(opts.Burst, 0), rest.DefaultBurst))
	}
	return remote, remote.makeClients(opts)
}

// forPlan returns a Remote on the same connections that refuses real writes, also those without the call's context.
func (r *Remote) forPlan(opts Options) (*Remote, error) {
	guarded := &Remote{config: r.Config(), close: r.close}
	guarded.config.Transport = writes.Guard{Next: r.config.Transport, Always: true}
	return guarded, guarded.makeClients(opts)
}

func (r *Remote) makeClients(opts Options) error {
	httpClient, err := rest.HTTPClientFor(r.config)
	if err != nil {
		return err
	}
	if r.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(r.config, httpClient); err != nil {
		return err
	}
	kinds := &mapper{given: opts.RESTMapper, discovery: r.discovery}
	if opts.LimitValues {
		kinds.discovery = netguard.Discovery{DiscoveryClient: r.discovery}
	}
	plain, err := client.NewWithWatch(r.config, client.Options{HTTPClient: httpClient, Scheme: opts.Scheme, Mapper: kinds})
	if err == nil {
		r.client = watching{writes.Recording(withoutQuotes(plain), r.config.Host), plain}
	}
	return err
}

// watching gives a wrapped client its Watch back.
type watching struct {
	client.Client
	plain client.WithWatch
}

func (c watching) Watch(ctx context.Context, list client.ObjectList, opts ...client.ListOption) (watch.Interface, error) {
	return c.plain.Watch(ctx, list, opts...)
}

// dialWithin makes connections that end with a context.
func dialWithin(life context.Context) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		conn, err := netguard.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &mortalConn{Conn: conn, forget: context.AfterFunc(life, func() { _ = conn.Close() })}, nil
	}
}

// mortalConn is closed when its Remote is. If it is closed earlier, it stops waiting for that.
type mortalConn struct {
	net.Conn
	forget func() bool
}

func (c *mortalConn) Close() error {
	c.forget()
	return c.Conn.Close()
}
