// Package tracing keeps one OpenTelemetry tracer provider for the life of a process.
//
// A provider with a batch processor owns a queue, goroutines and a connection until it is shut
// down, so code that builds one for each client or reconcile leaks, even when nobody collects
// the spans. [Start] builds the provider once and returns that one from then on:
//
//	provider, err := tracing.Start(ctx, tracing.Options{ServiceName: "my-operator"})
//	if err != nil {
//		return err
//	}
//	defer tracing.Shutdown() // in main only
//
// It is also OpenTelemetry's global provider, so other code can simply call otel.Tracer.
//
// # Off unless asked for
//
// Tracing is on if [Options.Endpoint], OTEL_EXPORTER_OTLP_ENDPOINT or
// OTEL_EXPORTER_OTLP_TRACES_ENDPOINT names a collector, or if OTEL_TRACES_EXPORTER is "otlp".
// [Options.Disabled], OTEL_SDK_DISABLED=true and OTEL_TRACES_EXPORTER=none each turn it off
// regardless. While off, it starts no goroutine, makes no connection and looks up no name.
//
// # Environment
//
// The standard OTEL_* variables apply, and win over [Options], so that a deployment can override
// what the program chose. The SDK reads those for sampling, batching, limits, headers, TLS and
// the resource. This package reads those that the SDK leaves to its caller: the ones above,
// OTEL_EXPORTER_OTLP_PROTOCOL, OTEL_EXPORTER_OTLP_TRACES_PROTOCOL and OTEL_PROPAGATORS.
// A value that it cannot use is logged and skipped, and is no error.
//
// # When the collector is down
//
// Ending a span never blocks. Spans wait in the SDK's bounded queue, and are dropped once it is
// full. Failed exports are logged at most once a minute.
package tracing
