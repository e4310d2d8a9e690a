package tracing

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

const (
	protocolHTTP = "http/protobuf"
	protocolGRPC = "grpc"
)

// setting returns the first of the variables that is set.
func setting(names ...string) (name, value string) {
	for _, name = range names {
		if value = strings.TrimSpace(os.Getenv(name)); value != "" {
			break
		}
	}
	return name, value
}

// chosenProtocol reads the variables that the SDK leaves to its caller. It is empty if tracing is off.
func chosenProtocol() (string, error) {
	_, disabled := setting("OTEL_SDK_DISABLED")
	_, exporter := setting("OTEL_TRACES_EXPORTER")
	endpointName, endpoint := setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
	protocolName, protocol := setting("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
	exporter, protocol = strings.ToLower(exporter), cmp.Or(strings.ToLower(protocol), protocolHTTP)
	switch {
	case strings.EqualFold(disabled, "true"), exporter == "none", exporter == "" && endpoint == "":
		return "", nil
	case exporter != "" && exporter != "otlp":
		return "", fmt.Errorf("OTEL_TRACES_EXPORTER is %q; set it to otlp or none", exporter)
	case protocol != protocolHTTP && protocol != protocolGRPC:
		return "", fmt.Errorf("%s is %q; set it to %s or %s", protocolName, protocol, protocolHTTP, protocolGRPC)
	case endpoint != "" && !isURL(endpoint): // The SDK would send to its default. The value may hold a login.
		return "", fmt.Errorf("%s is not a URL; write it as in http://collector:4318", endpointName)
	}
	return protocol, nil
}

func isURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// newExporter does not connect. The exporters read the other variables themselves.
func newExporter(ctx context.Context, protocol string) (sdktrace.SpanExporter, error) {
	if protocol == protocolGRPC {
		return otlptracegrpc.New(ctx)
	}
	return otlptracehttp.New(ctx)
}
