package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/caulk-dev/caulk/internal/collect/endpoint"
	"github.com/caulk-dev/caulk/internal/collect/pod"
	"github.com/caulk-dev/caulk/internal/collect/workload"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// A liveHeap is the heap of a running program. Each method stops the program for at most maxPause.
type liveHeap interface {
	capture(ctx context.Context, maxPause time.Duration) (*snapshot.Snapshot, error)
	// save writes a new file, and leaves none if it fails.
	save(ctx context.Context, maxPause time.Duration, path string) (snapshot.Info, error)
	stream(ctx context.Context, maxPause time.Duration, w io.Writer) (snapshot.Info, error)
}

// A localHeap is that of the process with this id.
type localHeap processID

func (h localHeap) capture(ctx context.Context, maxPause time.Duration) (*snapshot.Snapshot, error) {
	return goruntime.Capture(ctx, int(h), maxPause)
}

func (h localHeap) save(ctx context.Context, maxPause time.Duration, path string) (snapshot.Info, error) {
	return goruntime.Save(ctx, int(h), maxPause, path)
}

func (h localHeap) stream(ctx context.Context, maxPause time.Duration, w io.Writer) (snapshot.Info, error) {
	return goruntime.Stream(ctx, int(h), maxPause, w, false)
}

// A podHeap is reached through --attach.
type podHeap struct{ source *pod.Source }

func (h podHeap) capture(ctx context.Context, maxPause time.Duration) (*snapshot.Snapshot, error) {
	ctx, stop := untilInterrupt(ctx) // so that no secrets are left behind
	defer stop()
	dir, err := os.MkdirTemp("", "caulk-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }() // An open snapshot does not need its file's name.
	return h.fetch(ctx, maxPause, filepath.Join(dir, "snapshot"))
}

func (h podHeap) save(ctx context.Context, maxPause time.Duration, path string) (snapshot.Info, error) {
	snap, err := h.fetch(ctx, maxPause, path)
	if err != nil {
		return snapshot.Info{}, err
	}
	return snap.Info, snap.Close()
}

func (h podHeap) stream(ctx context.Context, maxPause time.Duration, w io.Writer) (snapshot.Info, error) {
	return h.source.Capture(ctx, maxPause, w)
}

// fetch keeps the file only if it opens.
func (h podHeap) fetch(ctx context.Context, maxPause time.Duration, path string) (snap *snapshot.Snapshot, err error) {
	file, err := snapshot.CreateFile(path, false)
	if err != nil {
		return nil, err
	}
	if _, err = h.stream(ctx, maxPause, file); err == nil {
		err = file.Flush()
	}
	if err == nil {
		err = file.Close()
	}
	if err == nil {
		snap, err = snapshot.Open(path)
	}
	if err != nil {
		file.Discard()
	}
	return snap, err
}

// registerPodOnly adds the flags that find a pod, for a command that takes no samples.
func (f *liveFlags) registerPodOnly(cmd *cobra.Command) {
	f.every, f.timeout, f.set = duration(defaultEvery), duration(endpoint.DefaultTimeout), pflag.NewFlagSet("live", pflag.ContinueOnError)
	f.kube.noPorts = true
	f.kube.register(cmd)
}

// podOrPID returns the running program that the command line names, if any, and the other arguments.
func (f *liveFlags) podOrPID(args []string) (program sources, rest []string, err error) {
	program.pid, rest = f.pid, args
	if len(args) > 0 && namesPod(args[0]) {
		ref, err := workload.Parse(args[0])
		if err != nil {
			return program, nil, fmt.Errorf("there is no file %s, and %w", args[0], err)
		}
		program.pod, rest = &ref, args[1:]
	}
	if err := f.kube.addSelector(&program); err != nil {
		return program, nil, err
	}
	if program.pod != nil && !f.kube.attach.wanted {
		return program, nil, errors.New("a pod's heap is read from an ephemeral container, which stays in the pod's spec. Give --attach to add one")
	}
	return program, rest, f.checkUsed(program, sources{})
}
