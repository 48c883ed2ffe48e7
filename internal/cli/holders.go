package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/holders"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
	"github.com/caulk-dev/caulk/internal/report"
	"github.com/caulk-dev/caulk/internal/units"
)

type holdersCommand struct {
	streams Streams
	// live has only the PID and the flags for a pod.
	live liveFlags
	// heap is the running program's, once that has been found.
	heap               liveHeap
	maxPause           maxPause
	save, base, output string
	format             holdersFormat
	own                []string
}

func newHolders(streams Streams) *cobra.Command {
	c := &holdersCommand{streams: streams, format: holdersText}
	cmd := &cobra.Command{
		Use:   "holders --pid PID | KIND/NAME --attach | SNAPSHOT",
		Short: "Show who holds a program's memory",
		Long: `Show who holds a Go program's memory: the maps, slices and goroutines where it piles up,
the path to each, and the code that allocated it. The binary may be stripped.

--pid stops the process while its memory is copied, and needs Linux and the right to trace
it. --attach does the same in a pod, from an ephemeral container. A SNAPSHOT, which --save
writes, can be read on any machine. It can hold the program's secrets; a report does not.`,
		Example: `  caulk holders --pid 4242
  caulk holders deploy/operator -n operators --attach
  caulk holders --pid 4242 --save monday.snapshot
  caulk holders friday.snapshot --base monday.snapshot
  caulk holders friday.snapshot --format pprof -o retained.pb.gz`,
		RunE: job(c.run),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(&c.live.pid, "pid", "copy the heap of this local process")
	c.maxPause.register(cmd)
	flags.StringVar(&c.save, "save", "", "only write a snapshot to this `file`, in little memory, to analyse elsewhere; - is standard output")
	flags.StringVar(&c.base, "base", "", "show which holder grew since this earlier `snapshot`")
	flags.Var(&c.format, "format", "how to write the result: text, json or pprof")
	flags.StringVarP(&c.output, "output", "o", "", "write the result to this `file`; a name that ends in .json, .pprof or .pb.gz implies its format")
	flags.StringSliceVar(&c.own, "own", nil, "import path `prefixes` of your code (default: worked out from the samples)")
	c.live.registerPodOnly(cmd)
	completeFlag(cmd, "format", cobra.ShellCompDirectiveNoFileComp, string(holdersText), string(holdersJSON), string(holdersPprof))
	for _, name := range []string{"pid", "own"} {
		completeFlag(cmd, name, cobra.ShellCompDirectiveNoFileComp)
	}
	return cmd
}

func (c *holdersCommand) run(cmd *cobra.Command, args []string) error {
	if c.output == "-" {
		c.output = ""
	}
	if !cmd.Flags().Changed("format") {
		c.format = holdersFormatOf(c.output)
	}
	program, args, err := c.live.podOrPID(args)
	if err == nil {
		err = c.checkUsage(cmd, program, args)
	}
	if err != nil {
		return usageError(err)
	}
	if c.output != "" {
		if err := outputFile(c.output).check(append(args, c.base)); err != nil {
			return err
		}
	}
	if c.heap = localHeap(program.pid); program.pod != nil {
		target, err := c.live.open(cmd.Context(), program)
		if err != nil {
			return err
		}
		defer target.close()
		if c.heap = target.heap; target.choice != "" {
			say(c.streams.Err, target.choice)
		}
	}
	if c.save != "" {
		return c.saveSnapshot(cmd.Context())
	}
	r, err := c.analyse(cmd.Context(), args)
	if err != nil {
		return err
	}
	if c.output == "" {
		return c.render(c.streams.Out, r)
	}
	var result bytes.Buffer
	if err := c.render(&result, r); err != nil {
		return err
	}
	if err := outputFile(c.output).write(result.Bytes()); err != nil {
		// The process was stopped for this, so it is not thrown away.
		return errors.Join(err, report.Holders(c.streams.Out, r, styleFor(c.streams.Out)))
	}
	return nil
}

func (c *holdersCommand) checkUsage(cmd *cobra.Command, program sources, args []string) error {
	given := cmd.Flags().Changed
	_, toTerminal := terminalWidth(c.streams.Out)
	switch {
	case len(args) > 1:
		return errors.New("give one snapshot. To compare two, give the earlier one to --base")
	case len(args) == 0 && !program.isLive():
		return errors.New("nothing to look at. Give --pid, or a snapshot that --save wrote, or a pod with --attach")
	case len(args) == 1 && program.isLive():
		return errors.New("give a running program or a snapshot, not both. To write a snapshot use --save, and to compare with one, --base")
	case len(args) == 1 && isURL(args[0]):
		return errors.New("holders reads a process's memory, which no URL serves. Run it beside the process with --pid, or give the URL to caulk diagnose")
	case len(args) == 1 && isMissingNumber(args[0]):
		return fmt.Errorf("there is no file %s. For a process, use --pid %[1]s", args[0])
	case !program.isLive() && (given("save") || given("max-pause")):
		return errors.New("--save and --max-pause apply to a running process. Give --pid, or leave them out")
	case given("save") && c.save == "", given("base") && c.base == "":
		return errors.New("--save and --base each take the name of a file")
	case c.save != "" && (given("base") || given("output") || given("own") || c.format == holdersPprof):
		return fmt.Errorf("--save only writes the snapshot. Give the other flags to: caulk holders %s", shellWord(c.save))
	case c.save == "-" && (toTerminal || c.format == holdersJSON):
		return errors.New("--save - writes the snapshot, which is binary, to standard output. Redirect that to a file or a pipe, and leave out --format")
	case slices.Contains(c.own, ""):
		return errors.New("--own has an empty prefix. Give an import path, such as example.com/operator")
	case c.output == string(holdersPprof):
		return errors.New("-o names a file. Use --format pprof, or -o ./pprof for a file of that name")
	case c.format == holdersPprof && c.output == "" && toTerminal:
		return errors.New("a pprof profile is binary. Give -o a file, such as retained.pb.gz")
	}
	return nil
}

func isMissingNumber(arg string) bool {
	_, notNumber := strconv.ParseUint(arg, 10, 32)
	_, missing := os.Stat(arg)
	return notNumber == nil && missing != nil
}

func (c *holdersCommand) saveSnapshot(ctx context.Context) error {
	ctx, stop := untilInterrupt(ctx)
	defer stop()
	if c.save == "-" {
		info, err := c.heap.stream(ctx, time.Duration(c.maxPause.duration), c.streams.Out)
		if err == nil {
			say(c.streams.Err, fmt.Sprintf("Sent %s of process %d, copied in a pause of %s ms. It can hold the program's secrets.",
				units.Bytes(float64(info.Copied)), info.PID, units.Number(info.Pause.Seconds()*1000)))
		}
		return err
	}
	info, err := c.heap.save(ctx, time.Duration(c.maxPause.duration), c.save)
	if err != nil {
		return err
	}
	say(c.streams.Err, fmt.Sprintf("Saved %s of process %d in a pause of %s ms. The file can hold the program's secrets, so only you can read it.\nNext: caulk holders %s",
		units.Bytes(float64(info.Copied)), info.PID, units.Number(info.Pause.Seconds()*1000), shellWord(c.save)))
	if c.format == holdersJSON {
		return report.SavedJSON(c.streams.Out, info)
	}
	return nil
}

func (c *holdersCommand) analyse(ctx context.Context, args []string) (*holders.Report, error) {
	known, err := catalog.Load()
	if err != nil {
		return nil, err
	}
	// The base comes first, so that no process is stopped for a comparison that cannot be made.
	var base *goruntime.Heap
	if c.base != "" {
		snap, err := snapshot.Open(c.base)
		if err != nil {
			return nil, fmt.Errorf("--base: %w", err)
		}
		defer snap.Close()
		if base, err = goruntime.Decode(snap); err != nil {
			return nil, fmt.Errorf("--base: %w", err)
		}
	}
	var snap *snapshot.Snapshot
	if len(args) == 0 {
		snap, err = c.heap.capture(ctx, time.Duration(c.maxPause.duration))
	} else {
		snap, err = snapshot.Open(args[0])
	}
	if err != nil {
		return nil, err
	}
	return findHolders(snap, known, holders.Options{Own: c.own, Base: base})
}

// findHolders analyses a snapshot, and closes it.
func findHolders(snap *snapshot.Snapshot, known *catalog.Catalog, opts holders.Options) (*holders.Report, error) {
	defer snap.Close()
	heap, err := goruntime.Decode(snap)
	if err != nil {
		return nil, err
	}
	return holders.Find(heap, known, opts)
}

func (c *holdersCommand) render(w io.Writer, r *holders.Report) error {
	switch c.format {
	case holdersJSON:
		return report.HoldersJSON(w, r)
	case holdersPprof:
		return r.Profile().Write(w)
	}
	return report.Holders(w, r, styleFor(w))
}

// A holdersFormat is the flag that chooses how holders are written.
type holdersFormat string

const (
	holdersText  holdersFormat = "text"
	holdersJSON  holdersFormat = "json"
	holdersPprof holdersFormat = "pprof"
)

func holdersFormatOf(file string) holdersFormat {
	switch name := strings.ToLower(file); {
	case filepath.Ext(name) == ".json":
		return holdersJSON
	case filepath.Ext(name) == ".pprof" || strings.HasSuffix(name, ".pb.gz"):
		return holdersPprof
	}
	return holdersText
}

func (f *holdersFormat) Set(text string) error {
	if !slices.Contains([]holdersFormat{holdersText, holdersJSON, holdersPprof}, holdersFormat(text)) {
		return errors.New("use text, json or pprof")
	}
	*f = holdersFormat(text)
	return nil
}

func (f *holdersFormat) String() string { return string(*f) }
func (*holdersFormat) Type() string     { return "format" }

// A maxPause is the flag that bounds how long a process is stopped.
type maxPause struct{ duration }

func (p *maxPause) register(cmd *cobra.Command) {
	p.duration = duration(snapshot.DefaultMaxPause)
	cmd.Flags().Var(p, "max-pause", "give up, and let the process run on, if copying its heap takes longer")
	completeFlag(cmd, "max-pause", cobra.ShellCompDirectiveNoFileComp)
}

func (p *maxPause) Set(text string) error {
	if err := p.duration.Set(text); err != nil || p.duration == 0 {
		return errors.New("write a length of time above 0, such as 500ms or 5s")
	}
	return nil
}
