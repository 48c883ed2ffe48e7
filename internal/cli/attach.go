package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/caulk-dev/caulk/internal/agent/binary"
	"github.com/caulk-dev/caulk/internal/collect/pod"
	"github.com/caulk-dev/caulk/internal/units"
)

// shortestDeadline leaves a new container time to be found running, and to be sent the agent.
const shortestDeadline = 30 * time.Second

// attachFlags say whether and how to read a pod from inside.
type attachFlags struct {
	set      *pflag.FlagSet
	wanted   bool
	image    string
	deadline duration
	usage    int64
	stderr   func() io.Writer
}

// register adds the flags to those for a pod.
func (f *attachFlags) register(cmd *cobra.Command, set *pflag.FlagSet) {
	f.set, f.deadline, f.stderr = set, duration(pod.DefaultDeadline), cmd.ErrOrStderr
	set.BoolVar(&f.wanted, "attach", false, "add an ephemeral container to the pod, and read the program's memory from there; it needs no pprof")
	set.StringVar(&f.image, "attach-image", pod.DefaultImage, "that container's `image`: BusyBox, or another with a shell")
	set.Var(&f.deadline, "attach-deadline", "how long that container may outlive caulk")
	set.Func("attach-usage", "the `size` of the container's memory, if the cluster does not tell how near the limit it is", func(text string) error {
		size, err := units.ParseBytes(text)
		if f.usage = int64(size); err == nil && f.usage < units.MiB {
			return errors.New("give a size with its unit, such as 90Mi")
		}
		return err
	})
}

func (f *attachFlags) check() error {
	for _, name := range []string{"attach-image", "attach-deadline", "attach-usage"} {
		if f.set.Changed(name) && !f.wanted {
			return fmt.Errorf("only --attach adds a container. Give it too, or leave out --%s", name)
		}
	}
	switch {
	case f.image == "":
		return errors.New("--attach-image takes the name of an image, such as registry.example.com/busybox:1.37")
	case time.Duration(f.deadline) < shortestDeadline:
		return fmt.Errorf("--attach-deadline must be at least %s", shortestDeadline)
	}
	return nil
}

// options is nil without --attach.
func (f *attachFlags) options() *pod.AttachOptions {
	if !f.wanted {
		return nil
	}
	tell := func(news string) { say(f.stderr(), news) }
	agents := map[string][]byte{}
	return &pod.AttachOptions{
		Image: f.image, Deadline: time.Duration(f.deadline), Usage: f.usage, Say: tell,
		Agent: func(ctx context.Context, arch string) (_ []byte, err error) {
			if agents[arch] == nil {
				agents[arch], err = binary.Get(ctx, arch, func() { tell("Building the agent for linux/" + arch + ", which takes a minute the first time.") })
			}
			return agents[arch], err
		},
	}
}
