package tracing

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestVariables(t *testing.T) {
	const endpoint = "EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1,"
	for variables, want := range map[string]string{
		"":                                            "",
		"EXPORTER_OTLP_PROTOCOL=http/json":            "",
		endpoint + "SDK_DISABLED=TRUE":                "",
		endpoint + "TRACES_EXPORTER=none":             "",
		endpoint:                                      "http/protobuf",
		"TRACES_EXPORTER= OTLP\n":                     "http/protobuf",
		"TRACES_EXPORTER=zipkin":                      `OTEL_TRACES_EXPORTER is "zipkin"; set it to otlp or none`,
		"EXPORTER_OTLP_ENDPOINT=collector:4318":       "OTEL_EXPORTER_OTLP_ENDPOINT is not a URL; write it as in http://collector:4318",
		endpoint + "EXPORTER_OTLP_PROTOCOL=http/json": `OTEL_EXPORTER_OTLP_PROTOCOL is "http/json"; set it to http/protobuf or grpc`,
		endpoint + "EXPORTER_OTLP_PROTOCOL=http/json,EXPORTER_OTLP_TRACES_PROTOCOL=gRPC": "grpc",
	} {
		t.Run(variables, func(t *testing.T) {
			for _, inherited := range os.Environ() {
				if name, _, _ := strings.Cut(inherited, "="); strings.HasPrefix(name, "OTEL_") {
					t.Setenv(name, "")
				}
			}
			for variable := range strings.SplitSeq(variables, ",") {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv("OTEL_"+name, value)
			}
			got, err := chosenProtocol()
			if err != nil {
				got = err.Error()
			}
			NewWithT(t).Expect(got).To(Equal(want))
		})
	}
}
