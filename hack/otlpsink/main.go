// Command otlpsink runs the OpenTelemetry Collector's OTLP receiver for the tests of tracing. It listens for HTTP and
// for gRPC on the two addresses that it is given, and prints each span as a line of JSON.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: otlpsink HTTP-ADDRESS GRPC-ADDRESS")
	}
	if err := start(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
	log.Print("listening")
	select {}
}

func start(ctx context.Context, httpAddress, grpcAddress string) error {
	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	endpoints := map[string]any{"protocols::http::endpoint": httpAddress, "protocols::grpc::endpoint": grpcAddress}
	if err := confmap.NewFromStringMap(endpoints).Unmarshal(config); err != nil {
		return err
	}
	printer, err := consumer.NewTraces(printSpans)
	if err != nil {
		return err
	}
	settings := receiver.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: componenttest.NewNopTelemetrySettings()}
	traces, err := factory.CreateTraces(ctx, settings, config, printer)
	if err != nil {
		return err
	}
	return traces.Start(ctx, componenttest.NewNopHost())
}

var printing sync.Mutex

func printSpans(_ context.Context, traces ptrace.Traces) error {
	printing.Lock()
	defer printing.Unlock()
	for _, service := range traces.ResourceSpans().All() {
		for _, scope := range service.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				err := json.NewEncoder(os.Stdout).Encode(map[string]any{
					"resource": service.Resource().Attributes().AsRaw(), "name": span.Name(), "attributes": span.Attributes().AsRaw(),
					"trace": span.TraceID().String(), "id": span.SpanID().String(), "parent": span.ParentSpanID().String(), "failure": span.Status().Message(),
				})
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}
