package catalog

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
)

// kindsOf returns the kinds whose signs of one sort match a function.
func kindsOf(c *Catalog, sort func(Signs) Symbols, function string) []Kind {
	var kinds []Kind
	for _, e := range c.Entries() {
		if sort(e.Signs).Match(Normalize(function)) {
			kinds = append(kinds, e.Kind)
		}
	}
	return kinds
}

func heapSigns(s Signs) Symbols      { return s.Heap }
func goroutineSigns(s Signs) Symbols { return s.Goroutine }

func TestAHeapFrameSignsItsOwnKindAlone(t *testing.T) {
	c := mustLoad(t)
	for function, want := range map[string]Kind{
		"k8s.io/client-go/transport.(*tlsTransportCache).get":                                          "transport-cache",
		"k8s.io/client-go/plugin/pkg/client/auth/exec.newAuthenticator":                                "exec-credentials",
		"k8s.io/client-go/rest.(*Request).newStreamWatcher":                                            "unstopped-watch",
		"k8s.io/client-go/tools/cache.newProcessListener":                                              "informer-handler",
		"k8s.io/client-go/tools/cache.(*Reflector).list.func1.2":                                       "informer-cache",
		"k8s.io/apimachinery/pkg/watch.(*StreamWatcher).receive":                                       "informer-cache",
		"k8s.io/apimachinery/pkg/watch.(*Broadcaster).Watch.func1":                                     "event-broadcaster",
		"k8s.io/client-go/util/workqueue.newDelayingQueue[go.shape.string]":                            "workqueue",
		"go.opentelemetry.io/otel/sdk/trace.NewBatchSpanProcessor":                                     "tracer-provider",
		"go.opentelemetry.io/otel/internal/global.(*meter).Int64Counter":                               "library-global",
		"sigs.k8s.io/controller-runtime/pkg/log.(*loggerPromise).WithValues":                           "library-global",
		"github.com/prometheus/client_golang/prometheus.(*metricMap).getOrCreateMetricWithLabelValues": "metric-cardinality",
		"google.golang.org/grpc.NewClient":                                                             "grpc-connections",
		"net/http.(*Transport).dialConn":                                                               "http-connections",
		"golang.org/x/net/http2.(*Transport).newClientConn":                                            "http-connections",
		"net/http/internal/http2.(*Transport).newClientConn":                                           "http-connections",
		"context.(*cancelCtx).propagateCancel":                                                         "context-not-cancelled",
		"time.NewTicker":                                                                               "timer",
	} {
		if got := kindsOf(c, heapSigns, function); !slices.Equal(got, []Kind{want}) {
			t.Errorf("%s signs %v, want only %s", function, got, want)
		}
	}
}

func TestAGoroutineFrameSignsItsOwnKindAlone(t *testing.T) {
	c := mustLoad(t)
	for function, want := range map[string]Kind{
		"k8s.io/apimachinery/pkg/watch.(*StreamWatcher).receive":                                             "unstopped-watch",
		"k8s.io/apimachinery/pkg/watch.(*Broadcaster).loop":                                                  "event-broadcaster",
		"k8s.io/client-go/tools/cache.(*processorListener).pop":                                              "informer-handler",
		"k8s.io/client-go/transport.(*dynamicClientCert).run":                                                "transport-cache",
		"k8s.io/client-go/util/workqueue.(*delayingType[...]).waitingLoop":                                   "workqueue",
		"go.opentelemetry.io/otel/sdk/trace.(*batchSpanProcessor).processQueue":                              "tracer-provider",
		"google.golang.org/grpc/internal/grpcsync.(*CallbackSerializer).run":                                 "grpc-connections",
		"golang.org/x/net/http2.(*ClientConn).readLoop":                                                      "http-connections",
		"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue.(*priorityqueue[...]).handleReadyItems": "workqueue",
		"context.(*cancelCtx).propagateCancel.func2":                                                         "context-not-cancelled",
	} {
		if got := kindsOf(c, goroutineSigns, function); !slices.Equal(got, []Kind{want}) {
			t.Errorf("%s signs %v, want only %s", function, got, want)
		}
	}
}

func TestFramesOfHealthyWorkAreNoSign(t *testing.T) {
	c := mustLoad(t)
	for _, function := range []string{
		"bufio.NewReaderSize",
		"context.WithValue",
		"encoding/json.(*decodeState).literalStore",
		"net/http.(*Client).Do",
		"net/http.(*Transport).RoundTrip",
		"net/http.serverHandler.ServeHTTP",
		"google.golang.org/grpc.(*ClientConn).Invoke",
		"k8s.io/client-go/rest.(*Request).Do",
		"k8s.io/client-go/util/workqueue.(*Typed[...]).Get",
		"k8s.io/client-go/plugin/pkg/client/auth/exec.(*roundTripper).RoundTrip",
		"sigs.k8s.io/controller-runtime/pkg/client.New",
		"sigs.k8s.io/controller-runtime/pkg/internal/controller.(*Controller[...]).Reconcile",
	} {
		if got := append(kindsOf(c, heapSigns, function), kindsOf(c, goroutineSigns, function)...); len(got) > 0 {
			t.Errorf("%s signs %v", function, got)
		}
	}
}

// The standard library renames its internals now and then, so these signs are held against the
// goroutines of the Go that runs the test.
func TestSignsMatchThisGosOwnGoroutines(t *testing.T) {
	for name, c := range map[string]struct {
		kind Kind
		leak func(*testing.T)
	}{
		"HTTP 1":  {"http-connections", func(t *testing.T) { connect(t, false) }},
		"HTTP 2":  {"http-connections", func(t *testing.T) { connect(t, true) }},
		"context": {"context-not-cancelled", deriveFromForeignContext},
	} {
		t.Run(name, func(t *testing.T) {
			signs := mustLookup(t, c.kind).Signs.Goroutine
			pprof.Do(t.Context(), pprof.Labels("test", t.Name()), func(context.Context) { c.leak(t) })
			if functions := labelledFunctions(t); !slices.ContainsFunc(functions, signs.Match) {
				t.Errorf("no sign of %s among %v", c.kind, functions)
			}
		})
	}
}

// connect leaves an idle connection open until the test ends.
func connect(t *testing.T, http2 bool) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.EnableHTTP2 = http2
	server.StartTLS()
	t.Cleanup(server.Close)
	response, err := server.Client().Head(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
}

// foreignContext hides its type from package context, which must then watch it with a goroutine.
type foreignContext struct{ context.Context }

func (foreignContext) Value(any) any { return nil }

func deriveFromForeignContext(t *testing.T) {
	_, cancel := context.WithCancel(foreignContext{t.Context()})
	t.Cleanup(cancel)
}

// labelledFunctions returns the frames of the goroutines that carry this test's label.
func labelledFunctions(t *testing.T) []string {
	var dump bytes.Buffer
	if err := pprof.Lookup("goroutine").WriteTo(&dump, 1); err != nil {
		t.Fatal(err)
	}
	var functions []string
	for stack := range strings.SplitSeq(dump.String(), "\n\n") {
		if !strings.Contains(stack, `"`+t.Name()+`"`) {
			continue
		}
		for line := range strings.Lines(stack) {
			if fields := strings.Fields(line); len(fields) >= 4 && fields[0] == "#" {
				function, _, _ := strings.Cut(fields[2], "+0x")
				functions = append(functions, Normalize(function))
			}
		}
	}
	return functions
}
