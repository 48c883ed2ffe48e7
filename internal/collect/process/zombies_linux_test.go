package process_test

import (
	"errors"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/caulk-dev/caulk/internal/collect/process"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read"
)

func TestChildrenThatWereNeverWaitedForAreCounted(t *testing.T) {
	const children = 3
	for range children {
		child := exec.Command("true")
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = child.Wait() })
		// This waits for the exit, and leaves the zombie.
		for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
			err = unix.Waitid(unix.P_PID, child.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
		}
	}
	p, err := process.New(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	var all read.Summary
	for _, f := range p.Collect(t.Context()).Files {
		summary, _ := read.Inspect(read.File{Name: f.Name, Data: f.Data})
		all.Merge(summary)
	}
	if got, _ := all.Figures.Get(evidence.Zombies); got != children {
		t.Errorf("%v zombies, want %d", got, children)
	}
}
