package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/report"
	"github.com/caulk-dev/caulk/internal/units"
	"github.com/caulk-dev/caulk/internal/vet"
)

type vetCommand struct {
	streams    Streams
	options    vet.Options
	format     vetFormat
	noWarnings bool
}

func newVet(streams Streams) *cobra.Command {
	c := &vetCommand{streams: streams, format: vetFormat(formatText)}
	cmd := &cobra.Command{
		Use:   "vet [PACKAGES]",
		Short: "Find leaks in source code",
		Long: `Find resources that are made on a path that repeats, such as Reconcile, and never released:
tracer providers, transports, connections, watches, informer handlers, broadcasters, workqueues,
clients, contexts and metric series. It also finds goroutines that cannot end, and maps that only
grow. PACKAGES are the go command's patterns; the default is ./...

To silence a finding, write "//caulk:ignore REASON" on its line or on the line above. To accept all
that there are today, write a baseline. ` + vet.ConfigName + `, beside go.mod, names your own entry
points and resources, and sets the severity of each kind.

Exit codes: 0 no leak (warnings do not count), 1 some or all of the code could not be analysed,
2 wrong usage, 3 a leak was found.`,
		Example: `  caulk vet ./...
  caulk vet --baseline caulk-baseline.yaml --write-baseline
  caulk vet --baseline caulk-baseline.yaml
  caulk vet --tags e2e --format sarif ./... > caulk.sarif`,
		RunE: job(c.run),
	}
	flags := cmd.Flags()
	flags.Var(&c.format, "format", "how to write the result: text, json or sarif")
	flags.StringVarP(&c.options.Dir, "directory", "C", "", "look for the module and the packages in this `folder`")
	flags.StringVar(&c.options.Tags, "tags", "", "build `tags`, separated by commas")
	flags.BoolVar(&c.options.Tests, "tests", false, "analyse test files too")
	flags.BoolVar(&c.options.Generated, "generated", false, "report findings in generated files too")
	flags.BoolVar(&c.noWarnings, "no-warnings", false, "leave out the findings that do not fail the run")
	flags.StringVar(&c.options.Config, "config", "", "read this `file`, not "+vet.ConfigName)
	flags.StringVar(&c.options.Baseline, "baseline", "", "leave out the findings that this `file` lists")
	flags.BoolVar(&c.options.Rewrite, "write-baseline", false, "list every finding in the file of --baseline, and report none")
	completeFlag(cmd, "format", cobra.ShellCompDirectiveNoFileComp, string(formatText), string(formatJSON), string(formatSARIF))
	return cmd
}

func (c *vetCommand) run(cmd *cobra.Command, patterns []string) error {
	if c.options.Rewrite && c.options.Baseline == "" {
		return usageError(errors.New("--write-baseline needs --baseline FILE"))
	}
	if dir := c.options.Dir; dir != "" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("%s is not a folder. Give -C the folder that holds go.mod", dir)
		}
	}
	c.options.Patterns = patterns
	if len(patterns) == 0 {
		c.options.Patterns = []string{"./..."}
	}
	known, err := catalog.Load()
	if err != nil {
		return err
	}
	result, err := vet.Run(cmd.Context(), known, c.options)
	if err != nil {
		return err
	}
	if c.options.Rewrite {
		return c.writeBaseline(result)
	}
	if c.noWarnings {
		result.Findings = slices.DeleteFunc(result.Findings, func(f vet.Finding) bool { return f.Severity == vet.Warning })
	}
	if err := c.write(result, known); err != nil {
		return err
	}
	return c.conclude(result)
}

func (c *vetCommand) write(result *vet.Result, known *catalog.Catalog) error {
	switch out := c.streams.Out; format(c.format) {
	case formatJSON:
		return report.VetJSON(out, result)
	case formatSARIF:
		return report.SARIF(out, result, known)
	default:
		return report.Vet(out, result, styleFor(out))
	}
}

// writeBaseline refuses to write one that would lack the findings of skipped packages.
func (c *vetCommand) writeBaseline(result *vet.Result) error {
	c.warn(result)
	path := c.options.Baseline
	if n := len(result.Skipped); n > 0 {
		return fmt.Errorf("%s skipped, so %s was not written. Make go build pass, then run caulk vet again", units.Count(float64(n), "package"), path)
	}
	text, err := result.Baseline()
	if err == nil {
		err = createIfMissing(path)
	}
	if err == nil {
		err = replace(outputFile(path).resolved(), text)
	}
	if err != nil {
		return fmt.Errorf("cannot write the baseline %s: %w", path, err)
	}
	say(c.streams.Err, "caulk: wrote "+units.Count(float64(len(result.Findings)), "finding")+" to "+path)
	return nil
}

// createIfMissing gives a new file the ordinary mode, which replacing it keeps. A baseline is no secret.
func createIfMissing(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	return file.Close()
}

func (c *vetCommand) warn(result *vet.Result) {
	for _, warning := range result.Warnings {
		say(c.streams.Err, "warning: "+warning)
	}
	for _, skipped := range result.Skipped {
		say(c.streams.Err, "skipped "+skipped.Package+": "+skipped.Reason)
	}
}

// conclude names what was skipped, and gives the exit code. A leak is a leak whatever was skipped.
func (c *vetCommand) conclude(result *vet.Result) error {
	c.warn(result)
	leaks := result.Count(vet.Error)
	parts := []string{units.Count(float64(leaks), "leak") + " in " + units.Count(float64(result.Packages), "package")}
	if n := result.Count(vet.Warning); n > 0 {
		parts = append(parts, units.Count(float64(n), "warning"))
	}
	if result.Ignored > 0 {
		parts = append(parts, fmt.Sprintf("%d ignored", result.Ignored))
	}
	if result.Baselined > 0 {
		parts = append(parts, fmt.Sprintf("%d in the baseline", result.Baselined))
	}
	if result.Stale > 0 {
		parts = append(parts, fmt.Sprintf("%d of the baseline not found (--write-baseline drops those that are fixed)", result.Stale))
	}
	if n := len(result.Skipped); n > 0 {
		parts = append(parts, units.Count(float64(n), "package")+" skipped. Make go build pass, then run caulk vet again")
	}
	summary := errors.New(strings.Join(parts, ", "))
	switch {
	case leaks > 0:
		return &exitError{exitMatched, summary}
	case len(result.Skipped) > 0:
		return summary
	case len(result.Findings)+result.Stale > 0:
		say(c.streams.Err, "caulk: "+summary.Error())
	}
	return nil
}

// A vetFormat is a format flag that takes SARIF too.
type vetFormat format

const formatSARIF format = "sarif"

func (f *vetFormat) Set(text string) error {
	if !slices.Contains([]format{formatText, formatJSON, formatSARIF}, format(text)) {
		return errors.New("use text, json or sarif")
	}
	*f = vetFormat(text)
	return nil
}

func (f *vetFormat) String() string { return string(*f) }
func (*vetFormat) Type() string     { return "format" }
