package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/collect/workload"
	"github.com/caulk-dev/caulk/internal/report"
	"github.com/caulk-dev/caulk/internal/report/html"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/scan"
	"github.com/caulk-dev/caulk/internal/units"
)

// maxConcurrency is more queries than a usual server runs at once.
const maxConcurrency = 32

type scanCommand struct {
	streams     Streams
	prometheus  prometheusFlags
	scope       scan.Scope
	selector    string
	concurrency int
	format      reportFormat
	output      string
	failOn      verdicts
	all         bool
}

func newScan(streams Streams) *cobra.Command {
	c := &scanCommand{streams: streams}
	cmd := &cobra.Command{
		Use:   "scan --prometheus URL",
		Short: "Find the containers that leak, from their history in Prometheus",
		Long: `Diagnose every container from its history in Prometheus, and list them by urgency.

It needs no access to the cluster. It reads cAdvisor's series, the Go runtime's and
those of kube-state-metrics, whichever there are.`,
		Example: `  caulk scan --prometheus http://localhost:9090
  caulk scan --prometheus http://localhost:9090 -n operators --since 4w
  caulk scan --prometheus https://mimir.example.com/prometheus --prometheus-match cluster=eu-1 --fail-on leak`,
		Args: cobra.NoArgs,
		RunE: job(c.run),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&c.scope.Namespace, "namespace", "n", "", "scan only the namespace of this `name` (default: all)")
	flags.StringVarP(&c.selector, "selector", "l", "", "scan only the pods that have these `labels`, such as app=operator")
	flags.StringVarP(&c.scope.Container, "container", "c", "", "scan only the containers of this `name`")
	flags.BoolVar(&c.all, "all", false, "list every container, however many are fine")
	c.format.register(cmd)
	flags.StringVarP(&c.output, "output", "o", "", reportOutputUsage)
	flags.Var(&c.failOn, "fail-on", "exit with 3 if a container has any of these: "+strings.Join(verdicts(result.Verdicts()).names(), ", "))
	c.prometheus.register(cmd)
	flags.IntVar(&c.concurrency, "prometheus-concurrency", scan.DefaultConcurrency, "the most queries at once")
	completeFlag(cmd, "fail-on", cobra.ShellCompDirectiveNoFileComp, verdicts(result.Verdicts()).names()...)
	for _, name := range []string{"namespace", "selector", "container", "prometheus-concurrency"} {
		completeFlag(cmd, name, cobra.ShellCompDirectiveNoFileComp)
	}
	return cmd
}

func (c *scanCommand) run(cmd *cobra.Command, _ []string) error {
	if err := c.check(cmd); err != nil {
		return err
	}
	known, err := catalog.Load()
	if err != nil {
		return err
	}
	scanner, client, err := c.prometheus.open(known, c.scope, c.selector)
	if err != nil {
		return err
	}
	defer client.Close()

	say(c.streams.Err, fmt.Sprintf("Scanning %s of history in %s.", units.Duration(scanner.Since), client))
	progress, stop := scanProgress(c.streams.Err)
	scanner.Concurrency, scanner.Progress = c.concurrency, progress
	scanned, incomplete := scanner.Fleet(cmd.Context())
	stop()
	if scanned == nil {
		return incomplete
	}
	say(c.streams.Err, fmt.Sprintf("Read %s with %d queries.", units.Count(float64(len(scanned.Workloads)), "container"), client.Requests()))
	warnAll(c.streams.Err, scanned.Warnings)
	if err := errors.Join(c.write(scanned, c.prometheus.words(client)), incomplete); err != nil {
		return err
	}
	matched := slices.DeleteFunc(scanned.Workloads, func(r scan.Row) bool { return !slices.Contains(c.failOn, r.Verdict) })
	if len(matched) > 0 {
		return &exitError{exitMatched, fmt.Errorf("--fail-on lists the verdict of %s", units.Count(float64(len(matched)), "container"))}
	}
	return nil
}

func (c *scanCommand) check(cmd *cobra.Command) error {
	if err := c.format.settle(cmd, c.output, c.streams.Out); err != nil {
		return err
	}
	switch {
	case !c.prometheus.given():
		return usageError(errors.New("scan reads the history in Prometheus. Give --prometheus URL"))
	case c.concurrency < 1 || c.concurrency > maxConcurrency:
		return usageError(fmt.Errorf("--prometheus-concurrency must be from 1 to %d", maxConcurrency))
	case c.output == "" || c.output == "-":
		c.output = ""
		return nil
	}
	return outputFile(c.output).check(nil)
}

func (c *scanCommand) write(scanned *scan.Result, server string) error {
	next := func(r scan.Row) string {
		name := r.Workload
		if !workload.IsRef(name) { // a kind that diagnose does not take, such as a cron job
			name = "pod/" + r.Pod
		}
		command := "caulk diagnose " + shellWord(name) + " -n " + shellWord(r.Namespace)
		if r.Container != "" {
			command += " -c " + shellWord(r.Container)
		}
		return command + " " + server
	}
	return outputFile(c.output).deliver(c.streams.Out, func(w io.Writer) error {
		switch c.format.on(w) {
		case reportJSON:
			return report.ScanJSON(w, scanned)
		case reportHTML:
			return html.Scan(w, scanned, next)
		case reportMarkdown:
			return report.ScanMarkdown(w, scanned, next)
		default:
			return report.ScanText(w, scanned, styleFor(w), c.all, next)
		}
	})
}

// scanProgress shows a bar on a terminal, and elsewhere a line for each quarter.
func scanProgress(stderr io.Writer) (update func(done, total int), stop func()) {
	if _, ok := terminalWidth(stderr); !ok {
		shown := 0
		return func(done, total int) {
			if quarter := 4 * done / total; quarter > shown && done < total {
				shown = quarter
				say(stderr, fmt.Sprintf("%d of %d workloads", done, total))
			}
		}, func() {}
	}
	container := mpb.New(mpb.WithOutput(stderr), mpb.WithRefreshRate(redrawEvery))
	bar := container.AddBar(0, mpb.BarWidth(barWidth), mpb.AppendDecorators(decor.CountersNoUnit("%d of %d workloads")))
	update = func(done, total int) {
		bar.SetTotal(int64(total), false)
		bar.SetCurrent(int64(done))
	}
	return update, func() {
		bar.Abort(true)
		container.Wait()
	}
}
