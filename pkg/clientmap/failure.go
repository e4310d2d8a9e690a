package clientmap

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

var (
	errReleased = errors.New("the client was closed, because its kubeconfig has no user left")
	errLost     = errors.New("the server closed the connection")
	errNotJSON  = errors.New("the reply is not in JSON, the only format whose decoded size can be held to a limit; check that the server is a Kubernetes API server")
)

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return "timed out: no answer within " + time.Duration(e).String()
}
func (e timeoutError) Timeout() bool        { return true }
func (e timeoutError) Is(target error) bool { return target == context.DeadlineExceeded }

// explain words a failure so that it reads the same each time, without our port or the time of day: a message
// that changes is a write to status.
func (g *guard) explain(ctx context.Context, err error) error {
	lookup, failedLookup := errors.AsType[*net.DNSError](err)
	invalid, badCertificate := errors.AsType[x509.CertificateInvalidError](err)
	operation, failedOperation := errors.AsType[*net.OpError](err)
	long, tooLong := errors.AsType[*http.MaxBytesError](err)
	switch {
	case g.life.Err() != nil:
		return errReleased
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case tooLong:
		return fmt.Errorf("the reply is longer than the limit of %d MiB; check that the server is a Kubernetes API server", long.Limit>>20)
	case utilnet.IsTimeout(err):
		return timeoutError(g.timeout)
	case isLostConnection(err):
		return errLost
	case failedLookup:
		return fmt.Errorf("the name %s cannot be resolved", lookup.Name)
	case badCertificate && invalid.Reason == x509.Expired:
		return fmt.Errorf("the certificate of the server or its authority is valid only from %s to %s",
			invalid.Cert.NotBefore.Format(time.RFC3339), invalid.Cert.NotAfter.Format(time.RFC3339))
	case strings.Contains(err.Error(), "malformed"): // These quote the reply.
		return errors.New("the server does not speak HTTP")
	case failedOperation && operation.Source != nil:
		return &net.OpError{Op: operation.Op, Net: operation.Net, Addr: operation.Addr, Err: operation.Err}
	}
	return err
}

func isLostConnection(err error) bool {
	return utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) ||
		errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
