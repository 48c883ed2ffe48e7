kind: tracer-provider
class: leak
title: Many OpenTelemetry tracer providers were built and not shut down
explanation: |
  A tracer provider with a batch processor has a queue of spans and a goroutine that drains it.
  The goroutine keeps the provider, its exporter and the exporter's connection alive until
  Shutdown is called. A provider that is built for each client or each reconcile therefore stays
  for good, even with tracing switched off.

  With no collector to reach, each provider also logs its failed exports. The function that builds
  the provider may be sound: look at which of its callers runs more than once.
fix: >-
  Build one tracer provider at start-up (kit/tracing) and pass it to the code that needs it. Call
  Shutdown on any other.
example: |
  import "github.com/caulk-dev/caulk/kit/tracing"

  // In main. OTEL_EXPORTER_OTLP_ENDPOINT names the collector.
  if _, err := tracing.Start(ctx, tracing.Options{ServiceName: "operator"}); err != nil {
      return err
  }
  defer tracing.Shutdown()

  // Everywhere else:
  tracer := otel.Tracer("example.com/operator")
# A process needs one provider, which has one such goroutine and a queue of 32 KiB.
counts_from:
  mib: 8
  goroutines: 50
signs:
  heap:
    - go.opentelemetry.io/otel/sdk/trace.NewBatchSpanProcessor
    - go.opentelemetry.io/otel/sdk/trace.NewTracerProvider
    - go.opentelemetry.io/otel/exporters/otlp/otlptrace.New
    - go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc.New
    - go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp.New
  goroutine:
    - go.opentelemetry.io/otel/sdk/trace.(*batchSpanProcessor).processQueue
    - go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc.(*client).exportContext
  acquire:
    - go.opentelemetry.io/otel/sdk/trace.NewTracerProvider
    - go.opentelemetry.io/otel/sdk/trace.NewBatchSpanProcessor
    - go.opentelemetry.io/otel/sdk/trace.WithBatcher
    - go.opentelemetry.io/otel/exporters/otlp/otlptrace.New
    - go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc.New
    - go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp.New
  related:
    - go.opentelemetry.io/...
    - google.golang.org/grpc...
    - google.golang.org/protobuf/...
    - bufio...
    - compress/...
    - context...
    - crypto/...
    - encoding/asn1...
    - encoding/pem...
    - internal/poll...
    - net....
    - net/http...
    - net/textproto...
    - net/url...
    - golang.org/x/crypto/...
    - golang.org/x/net/...
  log:
    - "traces export:"
  holder:
    - trace.batchSpanProcessor
  words:
    - NewBatchSpanProcessor
    - batchSpanProcessor
  source:
    - what: a tracer provider
      check: release
      calls:
        - go.opentelemetry.io/otel/sdk/trace.NewTracerProvider
      release: [Shutdown]
      needs_options: true
    - what: a batch span processor
      check: release
      calls:
        - go.opentelemetry.io/otel/sdk/trace.NewBatchSpanProcessor
      release: [Shutdown, UnregisterSpanProcessor]
    - what: a batch span processor
      check: release
      tentative: true
      fix: >-
        WithBatcher starts a goroutine at once. Call it only where a provider is built from it, and
        call Shutdown on that provider.
      calls:
        - go.opentelemetry.io/otel/sdk/trace.WithBatcher
      release: [Shutdown]
    - what: an OTLP exporter
      check: release
      tentative: true
      fix: Build one exporter at start-up. Call Shutdown on any other, or on its provider.
      calls:
        - go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc.New
        - go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc.New
        - go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc.New
      release: [Shutdown]
      harmless:
        - go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc.WithGRPCConn
        - go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc.WithGRPCConn
        - go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc.WithGRPCConn
    - what: a meter provider
      check: release
      fix: Build one meter provider at start-up and pass it on. Call Shutdown on any other.
      calls:
        - go.opentelemetry.io/otel/sdk/metric.NewMeterProvider
        - go.opentelemetry.io/otel/sdk/metric.NewPeriodicReader
      release: [Shutdown]
      needs_options: true
    - what: a batch log processor
      check: release
      fix: Build one logger provider at start-up and pass it on. Call Shutdown on any other.
      calls:
        - go.opentelemetry.io/otel/sdk/log.NewBatchProcessor
      release: [Shutdown]
includes:
  - grpc-connections
  - http-connections
  - timer
  - context-not-cancelled
