package pod

import (
	"bytes"
	"context"
	"io"
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/agent"
	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/collect/endpoint"
	"github.com/caulk-dev/caulk/internal/collect/memory"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// An inside is what a Source has through the agent.
type inside struct {
	attachment
	// These belong to one run.
	attempts backoff
	files    memory.Assembler
	// served is set once the program's own profiles have been used in place of those from its memory.
	served bool
}

func (in *inside) endRun() {
	in.attachment.endRun()
	in.attempts, in.files, in.served = backoff{}, memory.Assembler{}, false
}

// Attach starts the agent ahead of the first sample, since that can take a minute. If it fails, the samples say why.
func (s *Source) Attach(ctx context.Context) {
	if c := s.currentRun(); c.isRunning() {
		_ = s.attach(quiet(ctx), c)
	}
}

// currentRun begins the run if no sample has, so that the first sample keeps an agent that is there.
func (s *Source) currentRun() container {
	c := s.follower.current.container
	if c.isRunning() && c.run() != s.run {
		s.beginRun(c)
	}
	return c
}

func (s *Source) attach(ctx context.Context, c container) *fault {
	return s.inside.attempts.try(s.now(), func() *fault { return s.inside.do(ctx, s.api, c, (*agent.Client).Prepare) })
}

// readInside adds to the program's own pages what they lack, and its /proc and cgroup files.
// It reports whether it has the cgroup's.
func (s *Source) readInside(ctx context.Context, c container, pages collect.Sample) (_ collect.Sample, hasCgroup bool) {
	in := s.inside
	if in == nil {
		return pages, false
	}
	var read, kernel collect.Sample
	var f *fault
	if in.session == nil {
		// A reading would come too late for the moment that this sample stands for.
		f = s.attach(ctx, c)
		if f == nil {
			pages.Failures = []collect.Failure{{What: "a sample has nothing from memory", Cause: "caulk had to attach again", Next: "The next will."}}
			return pages, false
		}
	} else {
		f = in.do(ctx, s.api, c, func(client *agent.Client) (err error) {
			in.files.Begin()
			if kernel, err = client.Read(in.files.Add); err == nil {
				read, err = in.files.Sample()
			}
			return err
		})
	}
	if f != nil {
		pages.Failures = append([]collect.Failure{f.failure("nothing through --attach")}, pages.Failures...)
		return pages, false
	}

	// The program's own profile follows a forced collection, and so is the fresher.
	if hasFile(pages.Files, endpoint.HeapFile) {
		in.served, read.Failures = true, nil
	}
	read.Files = slices.DeleteFunc(read.Files, func(file collect.File) bool {
		return hasFile(pages.Files, file.Name) || file.Name == memory.FiguresFile && slices.ContainsFunc(pages.Files, hasLiveHeap)
	})
	// A page that is missing is no loss, unless the user said where or how to get it.
	if o := &s.opts; o.PprofPort == (Port{}) && o.MetricsPort == (Port{}) && o.Endpoint.Token == "" && o.Endpoint.TokenFile == "" {
		pages.Failures = nil
	}
	pages.Files, pages.Failures = slices.Concat(pages.Files, read.Files, kernel.Files), slices.Concat(pages.Failures, read.Failures, kernel.Failures)
	return pages, hasFile(kernel.Files, "memory.stat")
}

func hasLiveHeap(file collect.File) bool {
	return file.Name == endpoint.MetricsFile && bytes.Contains(file.Data, []byte("\ngo_gc_heap_live_bytes "))
}

// Remarks says, after the last sample, what the look as a whole lacks.
func (s *Source) Remarks() []collect.Failure {
	if s.inside == nil || s.inside.served {
		return nil
	}
	return s.inside.files.Remarks()
}

// Capture stops the program for at most maxPause, and writes a heap snapshot to w. The Source must
// have been opened with Attach set. It is not to be called during Collect.
func (s *Source) Capture(ctx context.Context, maxPause time.Duration, w io.Writer) (info snapshot.Info, _ error) {
	f := s.inside.do(quiet(ctx), s.api, s.currentRun(), func(client *agent.Client) (err error) {
		info, err = client.Capture(maxPause, w)
		return err
	})
	if f != nil {
		return info, f
	}
	return info, nil
}
