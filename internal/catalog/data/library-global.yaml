kind: library-global
class: leak
title: A library that was never set up is keeping many meters or loggers
explanation: |
  Until a program installs a meter provider, OpenTelemetry hands out placeholders and remembers
  them, so that it can connect them later. otelhttp and otelgrpc ask for instruments whenever a
  transport or handler is built, so building those for each request adds to the list without
  end. From v1.30 it keeps only one of each, and the list grows only if their names differ.

  controller-runtime does the same for loggers: until SetLogger is called, it remembers every
  logger that WithName or WithValues derives. From v0.7.1 it gives up waiting after 30 seconds,
  and the log line "SetLogger(...) was never called" means that it has stopped keeping them.
fix: >-
  At start-up, call otel.SetMeterProvider (a no-op provider will do) for meters, or
  controller-runtime's SetLogger for loggers.
example: |
  func main() {
      ctrl.SetLogger(zap.New())
      otel.SetMeterProvider(noop.NewMeterProvider()) // or a real one
      run()
  }
# Start-up leaves a few kilobytes here.
counts_from:
  mib: 8
signs:
  heap:
    - go.opentelemetry.io/otel/internal/global.(*meter)....
    - go.opentelemetry.io/otel/internal/global.(*meterProvider).Meter
    - sigs.k8s.io/controller-runtime/pkg/log.(*loggerPromise).WithValues
    - sigs.k8s.io/controller-runtime/pkg/log.(*loggerPromise).WithName
  acquire:
    - go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp.NewTransport
    - go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp.NewHandler
    - go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp.NewMiddleware
    - go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc.NewClientHandler
    - go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc.NewServerHandler
    - github.com/go-logr/logr.Logger.WithValues
    - github.com/go-logr/logr.Logger.WithName
    - sigs.k8s.io/controller-runtime/pkg/log.(*DelegatingLogger).WithValues
    - sigs.k8s.io/controller-runtime/pkg/log.(*DelegatingLogger).WithName
    - sigs.k8s.io/controller-runtime/pkg/log.FromContext
  related:
    - go.opentelemetry.io/contrib/instrumentation/...
    - go.opentelemetry.io/otel/internal/global....
    - go.opentelemetry.io/otel/metric...
    - sigs.k8s.io/controller-runtime/pkg/log...
    - github.com/go-logr/logr...
  holder:
    - log.loggerPromise
    - global.meterProvider
    - global.meter
  words:
    - loggerPromise
versions:
  - module: sigs.k8s.io/controller-runtime
    before: v0.7.1
    note: controller-runtime {version} keeps every derived logger until SetLogger is called
    fix: >-
      Call controller-runtime's SetLogger at start-up. If the memory is OpenTelemetry's, call
      otel.SetMeterProvider too.
  - module: go.opentelemetry.io/otel
    before: v1.30.0
    note: OpenTelemetry {version} keeps every instrument that is asked for until a meter provider is set
    fix: >-
      Call otel.SetMeterProvider at start-up (a no-op provider will do), or upgrade to OpenTelemetry v1.30.
  - module: go.opentelemetry.io/otel
    from: v1.30.0
    note: OpenTelemetry {version} keeps one of each instrument, so only new names or callbacks add up
