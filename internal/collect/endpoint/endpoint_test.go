package endpoint

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/caulk-dev/caulk/internal/collect"
)

func program() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.Handle("/metrics", text("# TYPE go_goroutines gauge\ngo_goroutines 7\n"))
	return mux
}

func text(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// except is a program with one page replaced.
func except(pattern string, h http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", program())
	mux.Handle(pattern, h)
	return mux
}

func unstarted(t *testing.T, h http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(h)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	return server
}

func serve(t *testing.T, h http.Handler) string {
	server := unstarted(t, h)
	server.Start()
	return server.URL
}

// A spy notes something of each request that it passes on.
type spy struct {
	mu    sync.Mutex
	notes []string
}

func (s *spy) on(h http.Handler, note func(*http.Request) string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.notes = append(s.notes, note(r))
		s.mu.Unlock()
		h.ServeHTTP(w, r)
	})
}

func (s *spy) seen() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.notes)
}

func address(t *testing.T, raw string) *Address {
	t.Helper()
	a, err := ParseAddress(raw)
	if err != nil {
		t.Fatal(err)
	}
	return &a
}

func open(t *testing.T, raw string, opts Options) *Endpoint {
	t.Helper()
	e, err := New(*address(t, raw), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func wantWhole(t *testing.T, sample collect.Sample) {
	t.Helper()
	if len(sample.Files) != 3 || len(sample.Failures) != 0 {
		t.Fatalf("got %d files and failures %v, want 3 files", len(sample.Files), sample.Failures)
	}
}

func wantFailure(t *testing.T, sample collect.Sample, files int, phrases ...string) {
	t.Helper()
	if len(sample.Files) != files || len(sample.Failures) != 1 {
		t.Fatalf("got %d files and failures %v, want %d files and one failure", len(sample.Files), sample.Failures, files)
	}
	for _, phrase := range phrases {
		if got := sample.Failures[0].String(); !strings.Contains(got, phrase) {
			t.Errorf("failure %q lacks %q", got, phrase)
		}
	}
}

func TestASampleIsTheHeapAfterAGCThenMetricsThenGoroutines(t *testing.T) {
	var requests spy
	url := serve(t, requests.on(http.StripPrefix("/app", program()), func(r *http.Request) string { return r.RequestURI }))
	sample := open(t, url+"/app/debug/pprof/goroutine?debug=2", Options{}).Collect(t.Context())

	wantWhole(t, sample)
	if want := []string{"/app/debug/pprof/heap?gc=1", "/app/metrics", "/app/debug/pprof/goroutine", "/app/debug/pprof/goroutineleak"}; !slices.Equal(requests.seen(), want) {
		t.Errorf("requests = %v, want %v", requests.seen(), want)
	}
	for _, file := range []collect.File{sample.Files[0], sample.Files[2]} {
		if _, err := profile.ParseData(file.Data); err != nil {
			t.Errorf("pprof cannot open %s: %v", file.Name, err)
		}
	}
}

func TestSamplingUsesOneConnectionFromTheGivenDialer(t *testing.T) {
	server := strings.TrimPrefix(serve(t, except("/metrics", http.NotFoundHandler())), "http://")
	dials := 0
	e := open(t, "http://pod.invalid:6060", Options{Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		dials++
		return new(net.Dialer).DialContext(ctx, network, server)
	}})
	for range 3 {
		wantFailure(t, e.Collect(t.Context()), 2, "no metrics")
	}
	if dials != 1 {
		t.Errorf("dialled %d times, want once", dials)
	}
}

func TestEachFaultHasItsOwnMessageAndNextStep(t *testing.T) {
	const short = 50 * time.Millisecond
	endless := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			fmt.Fprintln(w, "up 1")
		}
	})
	stalled := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		hang(w, r)
	})
	cutShort := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprintln(w, "up 1")
	})
	for name, test := range map[string]struct {
		server  http.Handler
		opts    Options
		files   int
		phrases []string
	}{
		"hangs":          {http.HandlerFunc(hang), Options{Timeout: short}, 0, []string{"timed out", "50ms", "--target-timeout"}},
		"stalls in body": {stalled, Options{Timeout: short}, 0, []string{"timed out"}},
		"401":            {status(401), Options{}, 0, []string{"401 Unauthorized", "--target-token-file"}},
		"401 with token": {status(401), Options{Token: "t"}, 0, []string{"401", "expired"}},
		"403":            {status(403), Options{}, 0, []string{"403 Forbidden", "--target-token-file"}},
		"403 with token": {status(403), Options{Token: "t"}, 0, []string{"403", "ClusterRole"}},
		"404":            {status(404), Options{}, 0, []string{"no profiles or metrics", "404", "net/http/pprof", "--target-metrics"}},
		"503":            {status(503), Options{}, 0, []string{"503", "log"}},
		"HTML":           {text("\n<!DOCTYPE html><title>Sign in</title>"), Options{}, 0, []string{"HTML page", "login"}},
		"catch-all":      {text(`{"status":"ok"}`), Options{}, 0, []string{"something else", "Check the port"}},
		"redirect loop":  {http.RedirectHandler("/again", http.StatusFound), Options{}, 0, []string{"in a loop"}},
		"pprof off":      {except("/debug/", status(404)), Options{}, 1, []string{"no profiles:", "/debug/pprof/ answered 404", "PprofBindAddress"}},
		"metrics off":    {except("/metrics", status(404)), Options{}, 2, []string{"no metrics:", "--target-metrics"}},
		"endless":        {except("/metrics", endless), Options{MaxBytes: 1 << 20}, 2, []string{"more than 1 MiB"}},
		"cut short":      {except("/metrics", cutShort), Options{}, 2, []string{"closed the connection"}},
	} {
		t.Run(name, func(t *testing.T) {
			url := serve(t, test.server)
			wantFailure(t, open(t, url, test.opts).Collect(t.Context()), test.files, append(test.phrases, url)...)
		})
	}
}

func TestAProgramThatHasStoppedIsReportedAsRefusing(t *testing.T) {
	server := httptest.NewServer(program())
	server.Close()
	wantFailure(t, open(t, server.URL, Options{}).Collect(t.Context()), 0, "refused the connection", "Check the port")
}

func TestProfilesAndMetricsCanBeOnDifferentPorts(t *testing.T) {
	profiles, metrics := serve(t, except("/metrics", status(404))), serve(t, except("/debug/", status(404)))
	wantWhole(t, open(t, profiles, Options{Metrics: address(t, metrics)}).Collect(t.Context()))
}
