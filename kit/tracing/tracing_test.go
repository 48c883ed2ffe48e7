package tracing

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
)

func eachProtocol(t *testing.T, test func(*testing.T, Protocol)) {
	t.Run("HTTP", func(t *testing.T) { test(t, HTTP) })
	t.Run("gRPC", func(t *testing.T) { test(t, GRPC) })
}

// stacksWith counts how often text occurs in the stacks of all goroutines.
func stacksWith(text string) int {
	buf := make([]byte, 1<<20)
	return strings.Count(string(buf[:runtime.Stack(buf, true)]), text)
}

func TestEveryCallerSharesOneProvider(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol Protocol) {
		collector := newCollector(t, protocol)
		newProcess(t)
		var callers sync.WaitGroup
		for range 50 {
			callers.Add(1)
			go func() {
				defer callers.Done()
				ctx, cancel := context.WithCancel(context.Background())
				provider, err := Start(ctx, Options{ServiceName: "operator", Endpoint: collector.url, Protocol: protocol})
				cancel()
				if err != nil || provider != otel.GetTracerProvider() {
					t.Errorf("got %p and %v, want the global provider", provider, err)
				}
				endSpans(provider, 2)
			}()
		}
		callers.Wait()
		collector.wantAfterShutdown(t, received{spans: 100, service: "operator"})
	})
}

func TestTheEnvironmentWinsOverOptions(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol Protocol) {
		collector := newCollector(t, protocol)
		newProcess(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.url, "OTEL_EXPORTER_OTLP_PROTOCOL="+string(protocol),
			"OTEL_SERVICE_NAME=deployed", "OTEL_EXPORTER_OTLP_HEADERS=tenant=blue")
		endSpans(mustStart(t, Options{ServiceName: "coded", Endpoint: "http://" + listen(t).Addr().String(), Protocol: GRPC}), 1)
		collector.wantAfterShutdown(t, received{spans: 1, service: "deployed", tenant: "blue"})
	})
}

func TestVariablesForTracesWinOverGeneralOnes(t *testing.T) {
	collector := newCollector(t, GRPC)
	newProcess(t, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+collector.url, "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=grpc",
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://"+listen(t).Addr().String(), "OTEL_EXPORTER_OTLP_PROTOCOL=http/json")
	endSpans(mustStart(t, Options{ServiceName: "operator"}), 1)
	collector.wantAfterShutdown(t, received{spans: 1, service: "operator"})
}

func TestTheSamplerComesFromTheEnvironment(t *testing.T) {
	collector := newCollector(t, HTTP)
	newProcess(t, "OTEL_TRACES_SAMPLER=always_off")
	endSpans(mustStart(t, Options{Endpoint: collector.url}), 10)
	collector.wantAfterShutdown(t, received{})
}

func TestAskingForOTLPTurnsTracingOnWithoutAnEndpoint(t *testing.T) {
	t.Setenv("OTEL_TRACES_EXPORTER", "otlp")
	if got, err := (Options{}).destination(slog.Default()); err != nil || got != (destination{protocol: HTTP}) {
		t.Errorf("got %+v and %v, want HTTP to the exporter's default", got, err)
	}
}

func TestPropagators(t *testing.T) {
	for name, test := range map[string]struct {
		variable  string
		installed propagation.TextMapPropagator
		want      []string
	}{
		"default to the W3C's":         {want: []string{"baggage", "traceparent", "tracestate"}},
		"follow the environment":       {variable: "baggage", want: []string{"baggage"}},
		"can be none":                  {variable: "none"},
		"stay if the program set some": {installed: propagation.Baggage{}, want: []string{"baggage"}},
	} {
		t.Run(name, func(t *testing.T) {
			newProcess(t, "OTEL_PROPAGATORS="+test.variable)
			if test.installed != nil {
				otel.SetTextMapPropagator(test.installed)
			}
			mustStart(t, Options{Endpoint: newCollector(t, HTTP).url})
			got := otel.GetTextMapPropagator().Fields()
			if slices.Sort(got); !slices.Equal(got, test.want) {
				t.Errorf("got headers %q, want %q", got, test.want)
			}
		})
	}
}

func TestTurnedOffItStartsNothing(t *testing.T) {
	var lookUps atomic.Int32
	defer func(resolver *net.Resolver) { net.DefaultResolver = resolver }(net.DefaultResolver)
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		lookUps.Add(1)
		return nil, errors.New("this test has no name server")
	}}
	// No connection can be made to this name without asking the resolver above.
	const endpoint = "http://collector.invalid:4318"

	for name, test := range map[string]struct {
		variables []string
		opts      Options
	}{
		"no endpoint":          {},
		"Disabled":             {[]string{"OTEL_TRACES_EXPORTER=otlp"}, Options{Endpoint: endpoint, Disabled: true}},
		"OTEL_SDK_DISABLED":    {[]string{"OTEL_SDK_DISABLED=True"}, Options{Endpoint: endpoint}},
		"OTEL_TRACES_EXPORTER": {[]string{"OTEL_TRACES_EXPORTER=none"}, Options{Endpoint: endpoint}},
	} {
		t.Run(name, func(t *testing.T) {
			newProcess(t, test.variables...)
			global, before := otel.GetTracerProvider(), runtime.NumGoroutine()
			for range 100 {
				_, span := mustStart(t, test.opts).Tracer("test").Start(context.Background(), "reconcile")
				if span.IsRecording() {
					t.Fatal("the span is recorded")
				}
				span.End()
			}
			if after := runtime.NumGoroutine(); after > before {
				t.Errorf("goroutines rose from %d to %d", before, after)
			}
			if otel.GetTracerProvider() != global {
				t.Error("the global provider was replaced")
			}
			if err := Shutdown(); err != nil || lookUps.Load() != 0 {
				t.Errorf("got %v and %d look-ups, want neither", err, lookUps.Load())
			}
		})
	}
}

func TestBadInputIsNamedAndNotRemembered(t *testing.T) {
	collector := newCollector(t, HTTP)
	for want, test := range map[string]struct {
		variables []string
		opts      Options
	}{
		"Options.Endpoint":        {opts: Options{Endpoint: strings.TrimPrefix(collector.url, "http://")}},
		"Options.Protocol":        {opts: Options{Endpoint: collector.url, Protocol: "udp"}},
		"Options.ShutdownTimeout": {opts: Options{ShutdownTimeout: -1}},
	} {
		t.Run(want, func(t *testing.T) {
			newProcess(t, test.variables...)
			provider, err := Start(context.Background(), test.opts)
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Fatalf("got %v, want an error about %s", err, want)
			}
			endSpans(provider, 1)
			mustStart(t, Options{Disabled: true})
		})
	}
}

func TestACancelledContextStartsNothing(t *testing.T) {
	newProcess(t)
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if _, err := Start(ctx, Options{Disabled: true}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	mustStart(t, Options{})
}

func TestOtherOptionsAreRefusedAndTheProviderLivesOn(t *testing.T) {
	collector := newCollector(t, HTTP)
	newProcess(t)
	provider := mustStart(t, Options{ServiceName: "first", Endpoint: collector.url})
	if _, err := Start(context.Background(), Options{ServiceName: "second", Endpoint: collector.url}); err == nil {
		t.Error("other options were accepted")
	}
	endSpans(provider, 1)
	collector.wantAfterShutdown(t, received{spans: 1, service: "first"})
}

func TestShutdownIsFinal(t *testing.T) {
	collector := newCollector(t, GRPC)
	newProcess(t)
	opts := Options{Endpoint: collector.url, Protocol: GRPC}
	provider := mustStart(t, opts)
	collector.wantAfterShutdown(t, received{})

	if _, err := Start(context.Background(), opts); !errors.Is(err, ErrShutdown) {
		t.Errorf("got %v, want ErrShutdown", err)
	}
	endSpans(provider, 1)
	collector.wantAfterShutdown(t, received{})
}

func TestABadVariableIsAWarningAndTracingGoesOn(t *testing.T) {
	for _, variable := range []string{
		"OTEL_TRACES_EXPORTER=console", "OTEL_TRACES_EXPORTER=otlp, zipkin,",
		"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=udp", "OTEL_RESOURCE_ATTRIBUTES=team=blue,",
	} {
		t.Run(variable, func(t *testing.T) {
			collector := newCollector(t, HTTP)
			newProcess(t, variable)
			var log strings.Builder
			endSpans(mustStart(t, Options{ServiceName: "operator", Endpoint: collector.url, Logger: slog.New(slog.NewTextHandler(&log, nil))}), 1)
			collector.wantAfterShutdown(t, received{spans: 1, service: "operator"})
			if name, _, _ := strings.Cut(variable, "="); strings.Count(log.String(), "WARN") != 1 || !strings.Contains(log.String(), name) {
				t.Errorf("the log is %q", &log)
			}
		})
	}
}

// Which encoding is then sent depends on the version of OpenTelemetry.
func TestJSONGoesOverHTTP(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
	got, err := Options{Endpoint: "http://collector.invalid:4318", Protocol: GRPC}.destination(slog.Default())
	if err != nil || got.off || got.protocol != HTTP {
		t.Errorf("got %+v and %v, want HTTP", got, err)
	}
}

func TestAMalformedEndpointVariableTurnsTracingOffWithAWarning(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "me:s3cret@collector.invalid:4317")
	var log strings.Builder
	got, err := Options{}.destination(slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil || !got.off || !strings.Contains(log.String(), "OTEL_EXPORTER_OTLP_ENDPOINT") || strings.Contains(log.String(), "s3cret") {
		t.Errorf("got %+v and %v, and the log %q", got, err, &log)
	}
}
