// Package endpoint collects a heap profile, a goroutine profile and Prometheus metrics from a
// program's HTTP endpoints. Credentials go only to the URLs that the user named, and never into a
// file or a message.
package endpoint

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/collect/access"
	"github.com/caulk-dev/caulk/internal/units"
)

// The names of the files in a sample.
const (
	HeapFile      = "heap.pb.gz"
	GoroutineFile = "goroutine.pb.gz"
	LeakFile      = "goroutineleak.pb.gz"
	MetricsFile   = "metrics.txt"
)

const (
	// DefaultTimeout leaves room for a forced GC of a large heap under a CPU limit.
	DefaultTimeout = 15 * time.Second
	// DefaultMaxBytes is room for about a million metric series, and for any real profile.
	DefaultMaxBytes = 128 * units.MiB
	// hungShare divides the timeout for a server's other pages once one has hung. They may still
	// answer, but a dead server should not cost three whole timeouts.
	hungShare = 5
)

// Options say how to reach a program. The zero value suits plain HTTP.
type Options struct {
	// Metrics is the metrics page, if it is not beside the profiles.
	Metrics *Address
	// Token is a bearer token. TokenFile takes its place, and is read for every sample, since
	// tokens are renewed.
	Token, TokenFile string
	TLS              TLS
	// Timeout limits each request. The default is DefaultTimeout.
	Timeout time.Duration
	// MaxBytes limits each response. The default is DefaultMaxBytes.
	MaxBytes int64
	// Dial makes connections in place of the network and its proxies, as a port-forward does.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// SkipProfiles and SkipMetrics leave out the pages that the program is known to lack.
	SkipProfiles, SkipMetrics bool
	Advice                    Advice
}

// Advice replaces the next steps that suit only a URL that the user wrote. An empty field changes
// nothing.
type Advice struct {
	// Profiles and Metrics are for a server that lacks those pages.
	Profiles, Metrics string
	// Token is for a server that wants credentials and was sent none.
	Token string
	// Closed is for a connection that ends with no answer.
	Closed string
}

// An Endpoint is a [collect.Source] for one program.
type Endpoint struct {
	opts   Options
	client *http.Client
	pages  []page
	token  string
	// anyTLS is whether a page is served over HTTPS.
	anyTLS bool
	// leaks is the goroutine leak profile, which Go serves from 1.27. lacksLeaks is set once it has been missed.
	leaks      page
	lacksLeaks bool
}

// A page is one of the things that make up a sample.
type page struct {
	file string
	// noun is what the user calls it.
	noun string
	url  *url.URL
}

func (p page) isProfile() bool { return p.file != MetricsFile }

// New checks the files that opts name. It makes no connection.
func New(address Address, opts Options) (*Endpoint, error) {
	if opts.Timeout == 0 {
		opts.Timeout = DefaultTimeout
	}
	if opts.MaxBytes == 0 {
		opts.MaxBytes = DefaultMaxBytes
	}
	metrics := address.below(metricsPath)
	if opts.Metrics != nil {
		metrics = opts.Metrics.page()
	}
	e := &Endpoint{
		opts: opts,
		// The heap's GC makes the live heap in the metrics fresh. They come straight after it, since
		// a profile takes a MiB or so to write, which can start another GC that counts that as live.
		pages: []page{
			{HeapFile, "heap profile", address.heap()},
			{MetricsFile, "metrics", metrics},
			{GoroutineFile, "goroutine profile", address.goroutines()},
		},
		leaks:  page{LeakFile, "goroutine leak profile", address.below(pprofPath + "/goroutineleak")},
		anyTLS: address.pasted.Scheme == "https" || metrics.Scheme == "https",
	}
	e.pages = slices.DeleteFunc(e.pages, func(p page) bool {
		return p.isProfile() && opts.SkipProfiles || !p.isProfile() && opts.SkipMetrics
	})
	err := e.refreshToken()
	if err != nil {
		return nil, fmt.Errorf("%w. Give a bearer token in a file with --target-token-file, or in CAULK_TARGET_TOKEN", err)
	}
	if e.client, err = newClient(opts); err != nil {
		return nil, err
	}
	return e, nil
}

// Close closes the connections that are kept between samples.
func (e *Endpoint) Close() { e.client.CloseIdleConnections() }

// Collect fetches each page. Pages that fail for one reason are reported as one failure.
func (e *Endpoint) Collect(ctx context.Context) collect.Sample {
	var sample collect.Sample
	if err := e.refreshToken(); err != nil {
		sample.Failures = append(sample.Failures, collect.Failure{
			What: "no fresh token", Cause: err.Error(), Next: "The last one is used until the file is restored.",
		})
	}
	sent := e.secrets()

	var misses []miss
	hung := map[string]bool{}
	for _, p := range e.pages {
		timeout := e.opts.Timeout
		if hung[origin(p.url)] {
			timeout /= hungShare
		}
		data, problem := e.fetch(ctx, p, timeout)
		if problem != nil {
			hung[origin(p.url)] = hung[origin(p.url)] || problem.hung
			problem.cause = sent.redact(RedactURLs(problem.cause))
			misses = addMiss(misses, p, *problem)
			continue
		}
		if !p.isProfile() {
			data = sent.redactLabels(data)
		}
		sample.Files = append(sample.Files, collect.File{Name: p.file, Data: data})
	}
	for _, m := range misses {
		sample.Failures = append(sample.Failures, m.failure(e.opts.Advice))
	}
	if !slices.ContainsFunc(sample.Files, func(f collect.File) bool { return f.Name == GoroutineFile }) {
		e.lacksLeaks = false // What answers next may be a newer build.
	} else if !e.lacksLeaks {
		// Most programs lack it, so that is no failure.
		data, problem := e.fetch(ctx, e.leaks, e.opts.Timeout)
		if e.lacksLeaks = problem != nil; problem == nil {
			sample.Files = append(sample.Files, collect.File{Name: LeakFile, Data: data})
		}
	}
	return sample
}

// refreshToken keeps the last token if it cannot get a new one.
func (e *Endpoint) refreshToken() error {
	token, err := access.Token(e.opts.Token, e.opts.TokenFile, flagPrefix)
	if err == nil {
		e.token = token
	}
	return err
}

func (e *Endpoint) secrets() secrets {
	var s secrets
	s.add(e.token)
	for _, p := range e.pages {
		s.addURL(p.url)
	}
	return s
}
