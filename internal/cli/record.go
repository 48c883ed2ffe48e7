package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/caulk-dev/caulk/internal/collect/workload"
	"github.com/caulk-dev/caulk/internal/record"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// defaultBudget holds a few thousand snapshots of a typical controller, and fits a 1 GiB volume.
	defaultBudget = 512 << 20
	// holdersBudget has room for three heap snapshots of a large program, which take over 100 MiB each.
	holdersBudget = 2 << 30
	// longEvery gives a thousand snapshots a week.
	longEvery = 10 * time.Minute
	// defaultTurns is how many samples a recording of known length aims at: ample for a trend.
	defaultTurns = 200
)

type recordCommand struct {
	streams Streams
	live    liveFlags
	dir     string
	budget  diskBudget
	heldBy  heldByFlags
}

func newRecord(streams Streams) *cobra.Command {
	c := &recordCommand{streams: streams, budget: defaultBudget}
	cmd := &cobra.Command{
		Use:   "record [URL | KIND/NAME] [--pid PID] -o DIR",
		Short: "Save a running program's profiles and metrics, to diagnose later",
		Long: `Save a running program's heap profile, goroutine profile and metrics at intervals,
and with --pid or a pod its /proc and cgroup files. A pod is named as pod/NAME,
deploy/NAME, sts/NAME or ds/NAME, or with -l.

caulk diagnose reads the folder, even while it is being written, and go tool pprof
opens the profiles in it. Recording the same program into it again resumes.

It can run for weeks. It follows restarts, samples faster as memory nears the limit,
and keeps within --disk-budget by thinning old snapshots evenly.`,
		Example: `  caulk record deploy/operator -n operators -o recording
  caulk record http://localhost:6060 -o recording --for 2w --every 30m
  caulk record --pid 4242 http://localhost:6060 -o recording
  caulk record https://localhost:8443 -o recording --target-token-file token --target-insecure`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              job(c.run),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVarP(&c.dir, "output", "o", "", "the `folder` to record into (required)")
	cmd.Flags().Var(&c.budget, "disk-budget", "the most disk to use, such as 4Gi; old snapshots are thinned to fit, and --holders raises the default to 2 GiB")
	c.live.register(cmd, 0, "how long to record, such as 90m or 2w (default: until Ctrl-C)")
	c.heldBy.register(cmd, "also keep heap snapshots, which can hold secrets: the first, the latest and one near the limit")
	every := cmd.Flags().Lookup("every")
	every.DefValue = "0" // Help leaves out a default of 0.
	every.Usage += " (default: 10m, or less for a short --for, and faster at first)"
	completeFlag(cmd, "disk-budget", cobra.ShellCompDirectiveNoFileComp)
	completeFlag(cmd, "output", cobra.ShellCompDirectiveFilterDirs)
	return cmd
}

func (c *recordCommand) run(cmd *cobra.Command, args []string) (err error) {
	program, err := c.parseProgram(args)
	if err == nil {
		err = c.heldBy.check(cmd, c.live.pid)
	}
	if err != nil {
		return usageError(err)
	}
	if c.dir == "" || c.dir == "-" {
		return usageError(errors.New("record needs a folder to write to. Add -o DIR"))
	}
	if !cmd.Flags().Changed("for") {
		c.live.length = duration(record.Forever)
	}
	if c.heldBy.wanted && !cmd.Flags().Changed("disk-budget") {
		c.budget = holdersBudget
	}
	target, err := c.live.open(cmd.Context(), program)
	if err != nil {
		return err
	}
	defer target.close()
	if !cmd.Flags().Changed("every") {
		target.schedule.Every, target.schedule.Ramp = everyFor(target.schedule.For), true
	}
	folder, err := record.Open(c.dir, cmp.Or(target.recorded, target.name))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.Close()) }()
	folder.Budget, folder.Metrics, folder.PID = int64(c.budget), target.metrics, int(c.live.pid)
	folder.Flags = flagsToKeep(cmd.Flags())
	if folder.Size() > folder.Budget && !cmd.Flags().Changed("disk-budget") {
		return fmt.Errorf("%s takes %s, and would be thinned to the default budget of %s. Give --disk-budget to say how much to keep",
			c.dir, units.Bytes(float64(folder.Size())), &c.budget)
	}
	if folder.Len() > 0 {
		say(c.streams.Err, fmt.Sprintf("Resuming %s, which has %s.", c.dir, units.Count(float64(folder.Len()), "snapshot")))
	}

	sink, finish := c.heldBy.keepHeaps(cmd.Context(), c.streams.Err, target.heap, folder)
	tally, err := target.sample(cmd.Context(), c.streams.Err, record.Sampler{Sink: sink, After: folder.Last()})
	if err != nil {
		return err
	}
	if !tally.Gone {
		finish()
	}
	summary := units.Count(float64(tally.Taken), "snapshot")
	if tally.Restarts > 0 {
		summary += " and " + units.Count(float64(tally.Restarts), "restart")
	}
	say(c.streams.Err, fmt.Sprintf("Recorded %s. Next: caulk diagnose %s", summary, shellWord(c.dir)))
	if tally.Unsaved > 0 {
		return fmt.Errorf("%s could not be saved in %s. Check the disk and --disk-budget, and run this again to resume", units.Count(float64(tally.Unsaved), "snapshot"), c.dir)
	}
	return nil
}

// parseProgram reads what to record. That is never a file, so no file's name stands in a pod's way.
func (c *recordCommand) parseProgram(args []string) (sources, error) {
	program := sources{pid: c.live.pid}
	if len(args) == 1 && workload.IsRef(args[0]) {
		ref, err := workload.Parse(args[0])
		if err != nil {
			return program, err
		}
		program.pod = &ref
	} else if len(args) == 1 {
		program.url = args[0]
	}
	if err := c.live.kube.addSelector(&program); err != nil {
		return program, err
	}
	switch {
	case len(args) > 1 || !program.isLive():
		return program, errors.New("record takes one URL, such as http://localhost:6060, or --pid, or both; or one pod, such as deploy/NAME")
	case program.url != "" && !namesProgram(program.url):
		return program, errors.New("the target is not a URL or a pod. Write it as http://HOST:PORT, pod/NAME or deploy/NAME")
	case program.pod == nil && c.live.kube.container != "":
		return program, errors.New("there is no pod for --container to apply to. Give one, such as pod/NAME, or leave the flag out")
	}
	return program, c.live.checkUsed(program, sources{})
}

// everyFor returns the interval that suits a recording of some length.
func everyFor(length time.Duration) time.Duration {
	return min(max((length/defaultTurns).Truncate(defaultEvery), defaultEvery), longEvery)
}

// A diskBudget is a flag that takes a size.
type diskBudget int64

func (b *diskBudget) Set(text string) error {
	size, err := units.ParseBytes(text)
	if err != nil {
		return err
	}
	if size < 1 {
		return errors.New("give a size of more than 0, such as 2Gi")
	}
	*b = diskBudget(size)
	return nil
}

func (b *diskBudget) String() string { return units.Bytes(float64(*b)) }
func (*diskBudget) Type() string     { return "size" }
