package pod

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/collect/endpoint"
)

const (
	// startingFor is how long after its start a program may not be listening yet.
	startingFor = time.Minute

	metricsAdvice = "If they are on another port, add --target-metrics-port; to turn them on, set --metrics-bind-address or serve promhttp.Handler()."
	tokenAdvice   = "Save a token with kubectl create token ACCOUNT, for a service account that may get the nonResourceURLs /metrics and /debug/pprof/*, " +
		"and give it as --target-token-file. The kubeconfig's credentials are never sent to a pod."
	closedAdvice = "The program may have stopped, or may want --target-cert."
)

// A program is the HTTP pages of one run of a container.
type program struct {
	api  *api
	opts *Options
	// container is as it was when the run was first seen.
	container container

	profiles, metrics sighting
	// endpoint is nil until a page has been found.
	endpoint *endpoint.Endpoint
	// tunnels spaces out port-forwards that fail, and searches the looks for a missing page.
	tunnels, searches backoff
	// tunnelFault is set by dial, which net/http calls on goroutines of its own.
	tunnelFault atomic.Pointer[fault]
}

// A sighting is the outcome of looking for a page.
type sighting struct {
	place    place
	presence endpoint.Presence
	// missing is nil if the page was found.
	missing *fault
}

func (s sighting) found() bool { return s.presence >= endpoint.Guarded }

func (p *program) close() {
	if p.endpoint != nil {
		p.endpoint.Close()
	}
}

func (p *program) dial(ctx context.Context, _, address string) (net.Conn, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if f := p.tunnelFault.Load(); f != nil {
		return nil, f
	}
	conn, f := p.api.forward(ctx, p.container.pod, port)
	if f != nil {
		p.tunnelFault.Store(f)
		return nil, f
	}
	return conn, nil
}

func (p *program) collect(ctx context.Context, now time.Time) (sample collect.Sample) {
	profiles, metrics := p.profiles, p.metrics
	f := p.tunnels.try(now, func() *fault {
		p.tunnelFault.Store(nil)
		if (!p.profiles.found() || !p.metrics.found()) && !now.Before(p.searches.until) {
			if f := p.search(ctx, now); f != nil {
				return f
			}
			p.searches.delay(now, lastingWait)
		}
		if p.endpoint != nil {
			sample = p.endpoint.Collect(ctx)
		}
		return p.tunnelFault.Load()
	})
	if f != nil {
		sample.Failures = []collect.Failure{f.failure("no profiles or metrics")}
		return sample
	}
	sample.Failures = slices.Concat(sample.Failures, p.profiles.news("profiles", profiles), p.metrics.news("metrics", metrics))
	return sample
}

// news says that a page is missing, or takes that back.
func (s sighting) news(page string, before sighting) []collect.Failure {
	switch {
	case !s.found():
		return []collect.Failure{s.missing.failure("no " + page)}
	case before.missing != nil:
		return []collect.Failure{{
			What: "the " + page + " have appeared", Cause: "they are now served on port " + strconv.Itoa(s.place.port),
			Next: "Only the first snapshots lack them, and nothing needs to be turned on.",
		}}
	}
	return nil
}

// search looks for the pages that have not been found yet.
func (p *program) search(ctx context.Context, now time.Time) *fault {
	prober := endpoint.Prober{Dial: p.dial}
	profilePlaces, metricsPlaces := p.container.places()
	if given, f := p.opts.MetricsPort.place(p.container); f == nil {
		profilePlaces = distinct(append(profilePlaces, atRoot([]place{given})...))
	}
	if given, f := p.opts.PprofPort.place(p.container); f == nil {
		metricsPlaces = distinct(append(metricsPlaces, atRoot([]place{given})...))
	}
	profiles, metrics := p.profiles, p.metrics
	if !profiles.found() {
		profiles = p.look(ctx, prober.Profiles, p.opts.PprofPort, profilePlaces, p.profilesAdvice(), now)
	}
	if !metrics.found() {
		metrics = p.look(ctx, prober.Metrics, p.opts.MetricsPort, metricsPlaces, metricsAdvice, now)
	}
	if f := p.tunnelFault.Load(); f != nil {
		return f
	}
	if profiles.found() != p.profiles.found() || metrics.found() != p.metrics.found() {
		if f := p.connect(profiles, metrics); f != nil {
			return f
		}
	}
	p.profiles, p.metrics = profiles, metrics
	return nil
}

// look returns the first place that serves a page, or else the first that wants credentials for it.
func (p *program) look(ctx context.Context, probe func(context.Context, endpoint.Address) endpoint.Presence, given Port, places []place, advice string, now time.Time) sighting {
	if given != (Port{}) {
		only, f := given.place(p.container)
		if f != nil {
			return sighting{missing: f}
		}
		places = []place{only}
	}
	try := func(at place) sighting {
		ctx, cancel := context.WithTimeout(ctx, p.opts.Endpoint.Timeout)
		defer cancel()
		return sighting{place: at, presence: probe(ctx, at.address())}
	}
	var best sighting
	var tried []string
	var silent bool
	for _, at := range places {
		// A mere guess could be another program's, so it does not displace a port that was named.
		if at.guess && best.found() {
			break
		}
		seen := try(at)
		if seen.presence == endpoint.Silent && !at.sure {
			at.https = !at.https
			seen = try(at)
		}
		if silent = silent || seen.presence == endpoint.Silent; seen.presence > best.presence {
			best = seen
		}
		if best.presence == endpoint.Served {
			break
		}
		tried = append(tried, strconv.Itoa(at.port))
	}
	if best.found() {
		return best
	}

	best.missing = &fault{cause: "container " + p.container.spec.Name + " serves none on port " + strings.Join(tried, " or "), next: advice}
	switch started := p.container.status.State.Running.StartedAt.Time; {
	case len(tried) == 0:
		best.missing.cause = "container " + p.container.spec.Name + " names no port for them"
	case silent && now.Sub(started) < startingFor:
		best.missing = &fault{
			cause: "container " + p.container.spec.Name + " has only just started, and may not be listening yet",
			next:  "It is asked again for as long as sampling goes on.",
		}
	}
	return best
}

func (p *program) connect(profiles, metrics sighting) *fault {
	opts := p.opts.Endpoint
	opts.Dial, opts.TLS.AnyName = p.dial, true
	opts.SkipProfiles, opts.SkipMetrics = !profiles.found(), !metrics.found()
	opts.Advice = endpoint.Advice{Profiles: p.profilesAdvice(), Metrics: metricsAdvice, Token: tokenAdvice, Closed: closedAdvice}
	root := profiles.place
	if !profiles.found() {
		root = metrics.place
	}
	if metrics.found() {
		address := metrics.place.address()
		opts.Metrics = &address
	}
	e, err := endpoint.New(root.address(), opts)
	if err != nil {
		cause, next, _ := strings.Cut(err.Error(), ". ")
		return &fault{cause: cause, next: cmp.Or(next, "Check the --target- flags") + "."}
	}
	p.close()
	p.endpoint = e
	return nil
}

func (p *program) profilesAdvice() string {
	if p.opts.Attach != nil {
		return pprofAdvice(p.container)
	}
	return "Add --attach to read them from its memory, with no restart. " + pprofAdvice(p.container)
}

// pprofAdvice says how to turn profiles on, in the way of the framework that the arguments point to.
func pprofAdvice(c container) string {
	has := func(flag string) bool {
		return slices.ContainsFunc(slices.Concat(c.spec.Command, c.spec.Args), func(arg string) bool { return strings.HasPrefix(arg, flag) })
	}
	how := `set PprofBindAddress to "localhost:6060" in controller-runtime, or serve net/http/pprof there`
	switch {
	case has("--profiling=false"):
		how = "take --profiling=false out of its arguments"
	case has("--diagnostics-address"), has("--insecure-diagnostics"):
		how = "add --profiler-address=localhost:6060 to its arguments"
	}
	return "To turn pprof on, " + how + ". If it is on another port, add --target-pprof-port."
}
