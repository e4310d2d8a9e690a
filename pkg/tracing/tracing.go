// Package tracing sends a trace for each operation to an OpenTelemetry receiver: a span for the operation, and below
// it one for each request to an API server or a backend. Log lines of the operation get its trace_id.
//
// It is set up by the standard OTEL_* variables, and does nothing unless they name an endpoint or the exporter otlp.
// A provider that does not import it links none of OpenTelemetry.
package tracing

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/internal/spans"
	"github.com/trellis-kit/trellis/internal/version"
	"github.com/trellis-kit/trellis/pkg/app"
)

const (
	// flushTimeout bounds how long a slow receiver can delay the end of the process, and so a standby's takeover.
	flushTimeout = time.Second
	maxText      = 4096
)

// Enable has the App trace its operations, if the environment asks for that. A plan is never traced.
//
// An actuator can add spans of its own with the provider of trace.SpanFromContext(ctx). Those are not masked.
func Enable(a *app.App) {
	var (
		protocol string
		t        tracer
	)
	a.CheckFlags(func() (err error) {
		protocol, err = chosenProtocol()
		return err
	})
	a.Configure(func(opts *manager.Options) {
		if protocol == "" {
			return
		}
		base := opts.BaseContext
		if base == nil {
			base = context.Background
		}
		opts.BaseContext = func() context.Context { return spans.WithTracer(base(), &t) }
	})
	a.Setup(func(ctx context.Context, mgr manager.Manager) error {
		if protocol == "" {
			return nil
		}
		// The SDK has no other place for the failures of an export.
		otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
			mgr.GetLogger().Error(err, "Tracing has failed; check the OTEL_* variables and the receiver")
		}))
		provider, err := newProvider(ctx, a.Name(), protocol)
		if err != nil {
			return fmt.Errorf("setting up tracing: %w; check the OTEL_* variables", err)
		}
		t.Tracer = provider.Tracer("github.com/trellis-kit/trellis")
		return mgr.Add(flusher{provider, mgr.GetCache()})
	})
}

// Transport gives each request that is made with the context of an operation's call a span. It records the method,
// host, path and status, with credentials masked. The manager's clients and those of package clientmap have it already.
func Transport(next http.RoundTripper) http.RoundTripper {
	return spans.Transport(cmp.Or(next, http.DefaultTransport))
}

func newProvider(ctx context.Context, name, protocol string) (*sdktrace.TracerProvider, error) {
	host, _ := os.Hostname() // It is the pod's name, and may be missing.
	service, err := resource.New(ctx, resource.WithTelemetrySDK(), resource.WithAttributes(
		attribute.String("service.name", name), attribute.String("service.version", version.String()), attribute.String("service.instance.id", host),
	), resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	exporter, err := newExporter(ctx, protocol)
	if err != nil {
		return nil, err
	}
	return sdktrace.NewTracerProvider(sdktrace.WithResource(service), sdktrace.WithBatcher(exporter)), nil
}

// flusher sends the remaining spans when the manager stops.
type flusher struct {
	provider *sdktrace.TracerProvider
	cache    cache.Cache
}

// GetCache makes the manager treat the flusher as a cache. It then runs on a standby too, and is stopped only after the
// controllers have ended their last spans.
func (f flusher) GetCache() cache.Cache { return f.cache }

func (f flusher) Start(ctx context.Context) error {
	<-ctx.Done()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	if err := f.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
	return nil
}

type tracer struct{ trace.Tracer }

func (t *tracer) Start(ctx context.Context, name string, request bool) (context.Context, spans.Span) {
	kind := trace.SpanKindInternal
	if request {
		kind = trace.SpanKindClient
	}
	ctx, begun := t.Tracer.Start(ctx, name, trace.WithSpanKind(kind))
	return ctx, span{begun}
}

type span struct{ trace.Span }

func (s span) TraceID() string {
	if !s.SpanContext().IsSampled() {
		return ""
	}
	return s.SpanContext().TraceID().String()
}

func (s span) End(attributes spans.Attributes, failure string) {
	for key, value := range attributes {
		if code, err := strconv.Atoi(value); err == nil && key == "http.response.status_code" {
			s.SetAttributes(attribute.Int(key, code))
		} else if value != "" {
			s.SetAttributes(attribute.String(key, redact.Truncate(value, maxText)))
		}
	}
	if failure != "" {
		s.SetStatus(codes.Error, redact.Truncate(failure, maxText))
	}
	s.Span.End()
}
