// Package cli is caulk's command line: commands, flags, progress and exit codes. It does no
// analysis. Results go to standard output, and progress and warnings to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caulk-dev/caulk/internal/collect/endpoint"
	"github.com/caulk-dev/caulk/internal/report"
)

// The exit codes.
const (
	exitDone    = 0
	exitFailed  = 1
	exitUsage   = 2
	exitMatched = 3
)

// Streams are the standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Run runs the command that args name, and returns its exit code. The end of ctx ends sampling, as
// Ctrl-C does.
func Run(ctx context.Context, streams Streams, args []string) int {
	return RunAs(ctx, streams, "caulk", args)
}

// RunAs is Run for a binary that may have another name, such as kubectl-caulk.
func RunAs(ctx context.Context, streams Streams, binary string, args []string) int {
	root := newRoot(streams)
	nameAfter(root, binary)
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra reads os.Args.
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	say(streams.Err, "caulk: "+withoutSecrets(err.Error(), args))
	// Errors without a code are cobra's own, about flags and arguments.
	if exit, ok := errors.AsType[*exitError](err); ok && exit.code != exitUsage {
		return exit.code
	}
	say(streams.Err, "See '"+cmd.CommandPath()+" --help'.")
	return exitUsage
}

func newRoot(streams Streams) *cobra.Command {
	root := &cobra.Command{
		Use:   "caulk",
		Short: "Find out why a Go program's memory keeps growing",
		Long: `caulk finds out why a Go program's memory keeps growing, and which function to change.

Exit codes: 0 done, 1 could not do the job, 2 wrong usage, 3 --fail-on matched,
verify proved no fix, or vet found a leak.`,
		Example: `  caulk diagnose deploy/operator -n operators
  caulk diagnose http://localhost:6060
  caulk record http://localhost:6060 -o recording --every 5m
  caulk diagnose recording
  caulk verify recording recording-after-the-fix`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	root.SetVersionTemplate("caulk {{.Version}}\n")
	root.AddCommand(newDiagnose(streams), newVerify(streams), newRecord(streams), newScan(streams), newHolders(streams), newRedact(streams), newVet(streams), newExplain(streams), newCompletion(streams))
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print caulk's version, as --version does", Example: "  caulk version", Args: cobra.NoArgs,
		RunE: job(func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(streams.Out, "caulk", root.Version)
			return err
		}),
	})
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Example = "  caulk help diagnose"
	}
	return root
}

// version is the module's version, which the go command derives from the tag or the commit.
func version() string {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	return fmt.Sprintf("%s (%s, %s/%s)", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// An exitError is an error with its exit code.
type exitError struct {
	code int
	error
}

func usageError(err error) error { return &exitError{exitUsage, err} }

// job adapts a command's work to cobra. An error means that the job could not be done, unless it
// has a code of its own.
func job(work func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := work(cmd, args)
		if _, hasCode := errors.AsType[*exitError](err); err == nil || hasCode {
			return err
		}
		return &exitError{exitFailed, err}
	}
}

// withoutSecrets cleans the URLs among args where a message quotes them, as cobra's errors do.
func withoutSecrets(message string, args []string) string {
	for _, arg := range args {
		if _, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "-") {
			arg = value
		}
		clean, isHost := endpoint.BareHost(arg)
		if !isHost || !strings.ContainsAny(arg, "@?") {
			clean = endpoint.RedactURLs(arg)
		}
		message = strings.ReplaceAll(message, arg, clean)
	}
	return message
}

// say writes a message that may quote input, without its control characters. If standard error is
// broken, there is nowhere to report that.
func say(w io.Writer, message string) {
	for line := range strings.SplitSeq(strings.TrimRight(message, "\n"), "\n") {
		_, _ = fmt.Fprintln(w, report.Clean(line))
	}
}

func warn(w io.Writer, warning fmt.Stringer) { say(w, "warning: "+warning.String()) }
