// Package pod collects evidence from a container in Kubernetes, and follows it across restarts and
// the replacement of its pod. It changes nothing in the cluster, unless it is asked to attach. The
// kubeconfig's credentials go only to the API server, and each kind of evidence that the role does
// not allow costs one failure.
package pod

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/collect/endpoint"
	"github.com/caulk-dev/caulk/internal/collect/workload"
)

// The names of a sample's files, beside those of package endpoint and the kernel's.
const (
	PodFile        = "pod.json"
	CAdvisorFile   = "cadvisor.txt"
	WorkingSetFile = "working-set.txt"
	LogFile        = "log.txt"
)

// loginTimeout leaves time to log in, which a kubeconfig's plugin may ask for at the first request.
const loginTimeout = 2 * time.Minute

// Options say which container to sample, and how to reach it.
type Options struct {
	// Config says how to reach the API server. It is called again when the credentials are refused.
	Config func() (*rest.Config, error)
	// Ref must have a namespace.
	Ref workload.Ref
	// Container may be empty if the pod has only one, or names a default.
	Container string
	// Avoid is the UID of a pod not to take.
	Avoid string
	// PprofPort and MetricsPort take the place of the ports that the pod points to.
	PprofPort, MetricsPort Port
	// Endpoint has the credentials that the user gave for the program itself, and the timeout.
	Endpoint endpoint.Options
	// Phrases are what to look for in the log.
	Phrases []string
	// Attach, if set, allows an ephemeral container to be added.
	Attach *AttachOptions
}

// A Source is a [collect.Source] for one container of a pod and of its successors.
type Source struct {
	opts     Options
	now      func() time.Time
	api      *api
	follower follower
	// lookups spaces out the requests for the pod while they fail.
	lookups backoff
	// inside is nil without Options.Attach.
	inside *inside

	// These belong to one run.
	run     string
	program *program
	insider insider
	log     logReader

	execs, scrapes, usages, logs backoff
}

// Open finds the container. It fails if there is none, or if it is not running and its status
// tells of no OOM kill.
func Open(ctx context.Context, opts Options) (*Source, error) {
	opts.Endpoint.Timeout = cmp.Or(opts.Endpoint.Timeout, endpoint.DefaultTimeout)
	// Files that the flags name are checked before any wait for the cluster.
	if _, err := endpoint.New(place{port: usualPprofPort}.address(), opts.Endpoint); err != nil {
		return nil, err
	}
	a, err := connect(opts.Config, opts.Endpoint.Timeout)
	if err != nil {
		return nil, err
	}
	s := &Source{opts: opts, now: time.Now, api: a}
	if opts.Attach != nil {
		s.inside = &inside{attachment: attachment{opts: opts.Attach}}
	}
	if f := s.find(quiet(ctx)); f != nil {
		s.Close()
		return nil, f
	}
	return s, nil
}

func (s *Source) find(ctx context.Context) *fault {
	patient := *s.api
	if patient.config.ExecProvider != nil {
		patient.timeout = max(patient.timeout, loginTimeout)
	}
	wanted := search{ref: s.opts.Ref, container: s.opts.Container, avoid: s.opts.Avoid}
	found, f := patient.choose(ctx, wanted, s.now())
	if f != nil {
		return f
	}
	if !found.isRunning() && !found.wasKilled() {
		return found.whyDown()
	}
	for _, port := range []Port{s.opts.PprofPort, s.opts.MetricsPort} {
		if _, f := port.place(found.container); f != nil && port != (Port{}) {
			return f
		}
	}
	wanted.container = found.spec.Name
	s.follower = follower{search: wanted, current: found, leaderChecked: s.now()}
	return nil
}

// quiet keeps client-go's own log off the user's terminal.
func quiet(ctx context.Context) context.Context { return klog.NewContext(ctx, klog.Logger{}) }

// Choice says which container is being sampled, and why if there were several replicas.
func (s *Source) Choice() string { return s.follower.current.String() }

// Container is the container's name.
func (s *Source) Container() string { return s.follower.search.container }

// Lasting names the target in a way that outlives its pod: a pod whose replacement will have
// another name goes by its workload.
func (s *Source) Lasting() workload.Ref { return s.follower.successors().ref }

// UID is that of the pod that is being sampled.
func (s *Source) UID() string { return string(s.follower.current.pod.UID) }

// Close closes the connections that are kept between samples.
func (s *Source) Close() {
	s.endRun()
	s.api.close()
}

func (s *Source) endRun() {
	if s.program != nil {
		s.program.close()
	}
	if s.inside != nil {
		s.inside.endRun()
	}
	s.run, s.program = "", nil
}

// Collect gathers what the role allows. It never reports an end, since any pod may come back.
func (s *Source) Collect(ctx context.Context) collect.Sample {
	ctx, now := quiet(ctx), s.now()
	var sample collect.Sample
	moved, f := s.locate(ctx, now)
	if f != nil {
		s.endRun()
		sample.Failures = append(sample.Failures, f.failure("no sample"))
		return sample
	}
	c := s.follower.current.container
	sample.Run = c.run()
	if moved {
		sample.Failures = append(sample.Failures, collect.Failure{
			What: "the pod has changed", Cause: "now sampling " + s.Choice(), Next: "That starts a new lifetime.",
		})
	}
	if !c.isRunning() {
		s.endRun()
		if s.follower.hasUnsavedKill() {
			s.follower.killSaved, sample.Files = c.run(), []collect.File{c.manifest()}
		}
		sample.Failures = append(sample.Failures, c.whyDown().failure("no profiles or figures"))
		return sample
	}
	if c.run() != s.run {
		s.beginRun(c)
	}

	// The pages come first, so that the container's figures show the effect of the forced GC.
	pages, hasCgroup := s.readInside(ctx, c, s.program.collect(ctx, now))
	sample.Files, sample.Failures = pages.Files, append(sample.Failures, pages.Failures...)
	add := func(what string, b *backoff, read func() ([]collect.File, *fault)) (ok bool) {
		f := b.try(now, func() *fault {
			files, f := read()
			sample.Files = append(sample.Files, files...)
			return f
		})
		if f != nil {
			sample.Failures = append(sample.Failures, f.failure(what))
		}
		return f == nil
	}
	_ = hasCgroup ||
		add("no cgroup files", &s.execs, func() ([]collect.File, *fault) { return s.insider.read(ctx, s.api, c) }) ||
		add("no cAdvisor figures", &s.scrapes, func() ([]collect.File, *fault) { return s.api.cadvisor(ctx, c) }) ||
		add("no working set", &s.usages, func() ([]collect.File, *fault) { return s.api.workingSet(ctx, c) })
	add("no log", &s.logs, func() ([]collect.File, *fault) { return s.log.scan(ctx, s.api, c, now) })
	sample.Files = append(sample.Files, c.manifest())
	return sample
}

// locate brings the pod up to date. If the credentials are refused, the kubeconfig may have new ones.
func (s *Source) locate(ctx context.Context, now time.Time) (moved bool, _ *fault) {
	f := s.lookups.try(now, func() (f *fault) {
		moved, f = s.follower.refresh(ctx, s.api, now)
		if f != nil && f.status == http.StatusUnauthorized && s.reconnect() {
			moved, f = s.follower.refresh(ctx, s.api, now)
		}
		if f != nil {
			f.lasting = false // Nothing can be had without the pod, so it is asked for soon again.
		}
		return f
	})
	return moved, f
}

// reconnect reads the kubeconfig again, but never moves to another cluster.
func (s *Source) reconnect() bool {
	fresh, err := connect(s.opts.Config, s.opts.Endpoint.Timeout)
	if err != nil || fresh.root.String() != s.api.root.String() {
		return false
	}
	s.Close()
	s.api = fresh
	return true
}

// beginRun forgets what was learnt of the last run, whose image and ports may have been others.
func (s *Source) beginRun(c container) {
	s.endRun()
	s.run, s.program = c.run(), &program{api: s.api, opts: &s.opts, container: c}
	s.insider, s.log = insider{}, logReader{unseen: slices.Clone(s.opts.Phrases)}
	s.execs, s.scrapes, s.usages, s.logs = backoff{}, backoff{}, backoff{}, backoff{}
}
