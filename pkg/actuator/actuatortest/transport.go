package actuatortest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"syscall"
)

// Transport lets [Sweep] disturb the requests of an SDK, and shows them in a failure's story. Make it the SDK's
// transport. A request finds its test through its context, so it must descend from that of the call or of
// [Suite.NewActuator]; any other goes straight to next. A nil next is http.DefaultTransport.
func Transport(next http.RoundTripper) http.RoundTripper {
	if next == nil {
		next = http.DefaultTransport
	}
	return transport{next}
}

type transport struct{ next http.RoundTripper }

// relay is a process's way of sending a request. It travels in the context.
type (
	relay    func(request) (*http.Response, error)
	relayKey struct{}
)

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	through, ok := req.Context().Value(relayKey{}).(relay)
	if !ok {
		return t.next.RoundTrip(req)
	}
	sent := false
	reply, err := through(request{req, func() (*http.Response, error) {
		sent = true
		// A second Transport further down would count the request again.
		return t.next.RoundTrip(req.WithContext(context.WithValue(req.Context(), relayKey{}, nil)))
	}})
	if !sent && req.Body != nil {
		_ = req.Body.Close()
	}
	return reply, err
}

// request is one request to the outside world.
type request struct {
	*http.Request
	send func() (*http.Response, error)
}

// String leaves out the query, which may hold a signature.
func (r request) String() string { return r.Method + " " + r.URL.EscapedPath() }

// reads is false for the APIs that name an action, since they also create and delete by GET.
func (r request) reads() bool {
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && !r.URL.Query().Has("Action") && r.Header.Get("X-Acs-Action") == ""
}

func (r request) answer(code int) (*http.Response, error) {
	return &http.Response{
		StatusCode: code, Status: fmt.Sprint(code, " ", http.StatusText(code)), Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: http.Header{}, Body: http.NoBody, Request: r.Request,
	}, nil
}

// land sends the request, and throws the reply away.
func (r request) land() {
	if reply, err := r.send(); err == nil {
		_, _ = io.Copy(io.Discard, reply.Body)
		_ = reply.Body.Close()
	}
}

// relay cuts off a dead process, even if it ignores its context.
func (p *process[T]) relay(r request) (*http.Response, error) {
	if err := p.ctx.Err(); err != nil {
		return nil, err
	}
	inner := r
	r.send = func() (*http.Response, error) {
		reply, err := inner.send()
		if err != nil {
			p.h.story.tell("    %s: %v", r, err)
		} else {
			p.h.story.tell("    %s: %d", r, reply.StatusCode)
		}
		return reply, err
	}
	if hook := p.h.hooks.Load().request; hook != nil {
		return hook(r)
	}
	return r.send()
}

const (
	loseResponse       fault = "lose-reply-to-request"
	deleteAfterLoss    fault = "delete-after-lost-reply"
	gatewayTimeout     fault = "504-after-request"
	throttle           fault = "429-to-request"
	serverError        fault = "500-to-request"
	unauthorized       fault = "401-to-request"
	crashBeforeRequest fault = "crash-before-request"
	crashAfterRequest  fault = "crash-after-request"
)

var (
	requestFaults = []fault{loseResponse, gatewayTimeout, throttle, serverError, unauthorized, crashBeforeRequest, crashAfterRequest}
	refusals      = map[fault]int{throttle: http.StatusTooManyRequests, serverError: http.StatusInternalServerError, unauthorized: http.StatusUnauthorized}

	errReset = &net.OpError{Op: "read", Net: "tcp", Err: os.NewSyscallError("read", syscall.ECONNRESET)}
)

func (f fault) isAtRequest() bool { return slices.Contains(requestFaults, f) || f == deleteAfterLoss }

// needsEffect reports whether the fault is worth trying only at a request that changes something.
func (f fault) needsEffect() bool { return f == crashAfterRequest || f == deleteAfterLoss }

// passes reports whether the fault is a temporary failure, which the actuator must not take as terminal. A 401 is not
// one, since it may take an operator to renew the credentials.
func (f fault) passes() bool { return f.isAtRequest() && f != unauthorized }

func (h *Harness[T]) disturbRequest(f fault, r request, result *outcome) (*http.Response, error) {
	if code, refused := refusals[f]; refused {
		h.story.tell("! %s is answered with %d, and has no effect", r, code)
		return r.answer(code)
	}
	if f == crashBeforeRequest {
		h.crash("before " + r.String())
		return nil, context.Canceled
	}
	switch r.land(); f {
	case crashAfterRequest:
		h.crash("after that request")
		return nil, context.Canceled
	case gatewayTimeout:
		h.story.tell("! a gateway answers that request with 504")
		return r.answer(http.StatusGatewayTimeout)
	}
	h.story.tell("! the reply to that request is lost")
	if f == deleteAfterLoss {
		if err := h.delete(); err != nil && !errors.Is(err, errNoObject) {
			result.rivalErr.Store(&err)
		}
	}
	return nil, errReset
}
