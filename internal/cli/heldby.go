package cli

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/caulk-dev/caulk/internal/read"
	"github.com/caulk-dev/caulk/internal/record"
)

// heldByFlags are --holders and its pause, for diagnose and record.
type heldByFlags struct {
	wanted   bool
	maxPause maxPause
}

func (f *heldByFlags) register(cmd *cobra.Command, usage string) {
	cmd.Flags().BoolVar(&f.wanted, "holders", false, "with --pid or --attach, "+usage)
	f.maxPause.register(cmd)
}

func (f *heldByFlags) check(cmd *cobra.Command, pid processID) error {
	switch {
	case f.wanted && pid == 0 && !cmd.Flags().Changed("attach"):
		return errors.New("--holders reads the memory of a running program. Give --pid too, or a pod with --attach")
	case !f.wanted && cmd.Flags().Changed("max-pause"):
		return errors.New("only --holders stops the process. Give it too, or leave out --max-pause")
	}
	return nil
}

// addHeap copies a program's heap into the evidence, if that is wanted. A failure is only a warning,
// since the samples still give a diagnosis.
func (f *heldByFlags) addHeap(ctx context.Context, stderr io.Writer, heap liveHeap, loader *read.Loader, when string) (warnings []string) {
	if !f.wanted || heap == nil {
		return nil
	}
	snap, err := heap.capture(ctx, time.Duration(f.maxPause.duration))
	if err != nil {
		warnings = []string{"the holders " + when + " are left out: " + err.Error()}
		warnAll(stderr, warnings)
		return warnings
	}
	loader.AddHeap("the heap "+when, snap)
	return nil
}

// keepHeaps returns a sink that adds to a recording, with heap snapshots if they are wanted, and what
// to call when the sampling has ended.
func (f *heldByFlags) keepHeaps(ctx context.Context, stderr io.Writer, heap liveHeap, folder *record.Folder) (sink record.Sink, finish func()) {
	if !f.wanted || heap == nil {
		return folder.Add, func() {}
	}
	say(stderr, "The recording will have heap snapshots, which can hold the program's secrets, so only you can read them. To share it, use caulk redact.")
	heaps := folder.KeepHeaps(func(w io.Writer) error {
		ctx, stop := untilInterrupt(ctx)
		defer stop()
		_, err := heap.stream(ctx, time.Duration(f.maxPause.duration), w)
		return err
	})
	var last string
	report := func(err error) {
		if err != nil && err.Error() != last {
			last = err.Error()
			say(stderr, "warning: a heap snapshot was not saved: "+last)
		}
	}
	return func(s record.Snapshot) error {
		err := folder.Add(s)
		if err == nil {
			report(heaps.After(s))
		}
		return err
	}, func() { report(heaps.Finish()) }
}
