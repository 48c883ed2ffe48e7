package tracing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// ErrShutdown is what [Start] returns after [Shutdown].
var ErrShutdown = errors.New("tracing: already shut down: call Shutdown only as the process exits")

// process is package state because one provider for each process is this package's purpose.
var process lifecycle

// Start returns the process's tracer provider. It is cheap, and safe to call from any goroutine
// and on every reconcile.
//
// The first call that succeeds builds the provider, without waiting for the collector. If
// tracing is on, that call also installs it as OpenTelemetry's global provider, and installs a
// global propagator unless there is one. The provider outlives ctx.
//
// Later calls must pass the same options, apart from the Logger, which they ignore. Code that
// does not know the options should call otel.Tracer or otel.GetTracerProvider instead.
//
// With an error, Start returns a provider that records nothing, so a program may log the error
// and carry on. A failed call changes nothing.
func Start(ctx context.Context, opts Options) (trace.TracerProvider, error) {
	provider, err := process.start(ctx, opts)
	if err != nil {
		return noop.NewTracerProvider(), err
	}
	return provider, nil
}

// Shutdown sends the spans that have ended and stops the provider for good. It returns within
// [Options.ShutdownTimeout], with an error if some spans could not be sent. It takes no context
// because a program's own is usually cancelled by then.
//
// Further calls wait for the first and return its result. Spans started later record nothing.
func Shutdown() error { return process.shutdown() }

// lifecycle takes a provider from not yet built, through running, to shut down.
type lifecycle struct {
	mu       sync.Mutex
	opts     Options // without the Logger
	provider trace.TracerProvider
	stop     func() error // nil unless tracing is on
	closed   bool
}

func (l *lifecycle) start(ctx context.Context, opts Options) (trace.TracerProvider, error) {
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("tracing: Start needs a live context: %w", err)
	}
	logger := cmp.Or(opts.Logger, slog.Default())
	opts.Logger = nil

	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
		return nil, ErrShutdown
	case l.provider == nil:
		if err := l.build(ctx, opts, logger); err != nil {
			return nil, fmt.Errorf("tracing: %w", err)
		}
		l.opts = opts
	case opts != l.opts:
		return nil, errors.New("tracing: already started with other options: pass the same ones, or call otel.GetTracerProvider")
	}
	return l.provider, nil
}

func (l *lifecycle) build(ctx context.Context, opts Options, logger *slog.Logger) error {
	if opts.ShutdownTimeout < 0 {
		return fmt.Errorf("Options.ShutdownTimeout is %v: use a positive duration, or zero for the default", opts.ShutdownTimeout)
	}
	to, err := opts.destination(logger)
	if err != nil {
		return err
	}
	if to.off {
		l.provider = noop.NewTracerProvider()
		return nil
	}
	service, err := describeService(ctx, opts.ServiceName, logger)
	if err != nil {
		return err
	}
	exporter, err := newExporter(ctx, to, logger)
	if err != nil {
		return err
	}

	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	l.provider = provider
	l.stop = sync.OnceValue(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(opts.ShutdownTimeout, defaultShutdownTimeout))
		defer cancel()
		if err := exporter.closeAfter(func() error { return provider.Shutdown(ctx) }); err != nil {
			return fmt.Errorf("tracing: the last spans were not sent; check the collector: %w", err)
		}
		return nil
	})

	otel.SetTracerProvider(provider)
	if len(otel.GetTextMapPropagator().Fields()) == 0 {
		otel.SetTextMapPropagator(propagatorFromEnv(logger))
	}
	return nil
}

func (l *lifecycle) shutdown() error {
	l.mu.Lock()
	l.closed = true
	stop := l.stop
	l.mu.Unlock()

	if stop == nil {
		return nil
	}
	return stop()
}

// describeService lays the environment over name, and both over the SDK's defaults.
func describeService(ctx context.Context, name string, logger *slog.Logger) (*resource.Resource, error) {
	var named []attribute.KeyValue
	if name != "" {
		named = append(named, attribute.String("service.name", name))
	}
	service, err := resource.New(ctx, resource.WithAttributes(named...), resource.WithFromEnv())
	if err != nil {
		logger.Warn("tracing: skipping a part of OTEL_RESOURCE_ATTRIBUTES; write key=value pairs, separated by commas", "error", err)
	}
	return resource.Merge(resource.Default(), service)
}
