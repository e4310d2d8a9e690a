// Package spans is how the core marks work for a tracer without linking one. Package tracing puts a [Tracer] into the
// manager's context; without it every function here does nothing.
package spans

import (
	"context"
	"errors"
	"net/http"
	"strconv"
)

// Attributes describe a span.
type Attributes map[string]string

// Tracer records spans.
type Tracer interface {
	// Start begins a span below the context's. A request is one to another system.
	Start(ctx context.Context, name string, request bool) (context.Context, Span)
}

// Span is a piece of work under way.
type Span interface {
	// TraceID is empty for a span that is not recorded.
	TraceID() string
	// End takes what became of the work. The failure is empty after a success.
	End(attributes Attributes, failure string)
}

type (
	tracerKey    struct{}
	operationKey struct{}
)

// WithTracer returns a context whose operations are traced.
func WithTracer(ctx context.Context, tracer Tracer) context.Context {
	return context.WithValue(ctx, tracerKey{}, tracer)
}

// operation is what the spans of one operation share.
type operation struct {
	tracer Tracer
	mask   func(string) string
}

// masked passes on no text that has not been through the mask.
type masked struct {
	Span
	mask func(string) string
}

func (m masked) End(attributes Attributes, failure string) {
	for key, value := range attributes {
		attributes[key] = m.mask(value)
	}
	m.Span.End(attributes, m.mask(failure))
}

// Operation begins a trace, in all of whose text the mask hides credentials. Without a tracer the Span is nil.
func Operation(ctx context.Context, name string, mask func(string) string) (context.Context, Span) {
	tracer, traced := ctx.Value(tracerKey{}).(Tracer)
	if !traced {
		return ctx, nil
	}
	ctx, span := tracer.Start(context.WithValue(ctx, operationKey{}, operation{tracer, mask}), name, false)
	return ctx, masked{span, mask}
}

// Request begins the span of a request, if the context is an operation's. So watches and Leases leave none.
// Its end takes the attributes as they are by then.
func Request(ctx context.Context, name string, attributes Attributes) (_ context.Context, end func(error)) {
	within, traced := ctx.Value(operationKey{}).(operation)
	if !traced {
		return ctx, func(error) {}
	}
	ctx, span := within.tracer.Start(ctx, name, true)
	return ctx, func(err error) {
		var failure string
		if err != nil {
			failure = err.Error()
		}
		masked{span, within.mask}.End(attributes, failure)
	}
}

// Transport gives each request of an operation a span.
func Transport(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	return Do(req, t.next.RoundTrip)
}

// WrappedRoundTripper lets client-go find the connections below.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

// Do sends a request within a span, which holds no login, query, header or body.
func Do(req *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	if req.Context().Value(operationKey{}) == nil {
		return send(req)
	}
	attributes := Attributes{"http.request.method": req.Method, "server.address": req.URL.Host, "url.path": req.URL.Path}
	ctx, end := Request(req.Context(), req.Method, attributes)
	resp, err := send(req.WithContext(ctx))
	failure := err
	if err == nil {
		if attributes["http.response.status_code"] = strconv.Itoa(resp.StatusCode); resp.StatusCode >= http.StatusBadRequest {
			failure = errors.New(http.StatusText(resp.StatusCode))
		}
	} else if cause := errors.Unwrap(err); cause != nil {
		failure = cause // An http.Client quotes the whole URL.
	}
	end(failure)
	return resp, err
}
