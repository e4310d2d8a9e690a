package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
)

// replica serves the webhooks, whether or not it leads. The manager starts it after the caches and stops it before them.
type replica struct {
	*Server
	log      logr.Logger
	https    ctrlwebhook.Server
	stopping atomic.Bool
}

// addReplica adds the HTTPS server to the manager. It returns a check that passes once the server listens.
func (s *Server) addReplica(ctx context.Context, mgr manager.Manager) (healthz.Checker, error) {
	r := &replica{Server: s, log: log.FromContext(ctx)}
	r.https = ctrlwebhook.NewServer(ctrlwebhook.Options{Host: s.host, Port: int(s.serverPort), TLSOpts: []func(*tls.Config){func(c *tls.Config) {
		c.NextProtos = []string{"http/1.1"} // With HTTP/2 all requests of an API server would go to one replica.
		c.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &s.certificate.Load().pair, nil }
	}}})
	for _, w := range s.webhooks {
		a, err := w.bind(s.env)
		if err != nil {
			return nil, err
		}
		r.https.Register(w.path(), r.draining(a))
	}
	if err := s.firstCertificate(ctx); err != nil {
		return nil, fmt.Errorf("the webhooks have no certificate: %w", err)
	}
	return r.https.StartedChecker(), errors.Join(mgr.Add(r), mgr.AddReadyzCheck("webhooks", r.ready))
}

// draining closes each connection after its response once the replica is stopping. The API server then opens its next
// connection to another replica, and no request is cut off when this one ends.
func (r *replica) draining(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if r.stopping.Load() {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, req)
	})
}

func (r *replica) ready(req *http.Request) error {
	switch {
	case r.stopping.Load():
		return errors.New("the replica is stopping")
	case r.certificate.Load().expired(r.opts.clock.Now()):
		return errors.New("the certificate or its CA has expired")
	}
	return r.https.StartedChecker()(req)
}

func (*replica) NeedLeaderElection() bool { return false }

func (r *replica) Start(ctx context.Context) error {
	serving, stop := context.WithCancel(log.IntoContext(context.WithoutCancel(ctx), r.log))
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() { r.reloadOften(serving) })
	background.Go(func() {
		if pause(serving, ctx.Done()) {
			// A Service goes on sending connections for a moment after its Pod has been told to stop.
			r.stopping.Store(true)
			pause(serving, time.After(r.drain))
			stop()
		}
	})
	if err := r.https.Start(serving); err != nil {
		// Not wrapped, or the App would blame its own ports.
		return fmt.Errorf("the webhooks cannot be served: %s; check --%sserver-port and --%[2]sserver-host", err.Error(), flagPrefix)
	}
	return nil
}

func (r *replica) reloadOften(ctx context.Context) {
	for r.namespace != "" && pause(ctx, time.After(r.opts.Period)) {
		if err := r.reload(ctx); err != nil && ctx.Err() == nil {
			r.log.Error(err, "Could not look for a new certificate, and going on with the present one")
		}
	}
}

// pause waits for an event, and reports whether that came before the context's end.
func pause[T any](ctx context.Context, event <-chan T) bool {
	select {
	case <-event:
		return true
	case <-ctx.Done():
		return false
	}
}
