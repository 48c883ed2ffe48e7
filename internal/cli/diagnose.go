package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/report/chart"
	"github.com/caulk-dev/caulk/internal/report/words"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/scan"
)

// defaultFor outlasts the 90 s for which Go keeps an idle connection, so that those level off.
const defaultFor = 2 * time.Minute

type diagnoseCommand struct {
	streams Streams
	known   *catalog.Catalog
	live    liveFlags
	format  reportFormat
	output  string
	failOn  verdicts
	own     []string
	// per names the counter of the program's work.
	per      string
	tolerate growthRate

	observed observed
	limit    memoryLimit
	healthy  healthyFlags

	prometheus prometheusFlags
	// scope is the workload whose history is read.
	scope  scan.Scope
	heldBy heldByFlags
}

func newDiagnose(streams Streams) *cobra.Command {
	c := &diagnoseCommand{streams: streams}
	cmd := &cobra.Command{
		Use:   "diagnose [SOURCE...]",
		Short: "Say whether a program leaks, and which function to change",
		Long: `Say whether a program leaks, how fast, and which function to change.

A SOURCE is a file or a folder of heap profiles, goroutine profiles, Prometheus
metrics, cgroup and /proc files, manifests and heap snapshots; a recording; - for standard input;
the URL of a running program; or a pod, as pod/NAME, deploy/NAME, sts/NAME or ds/NAME.
With -l, --pid or --observed, none is needed.
A URL, a pod or a PID is sampled for a while; Ctrl-C diagnoses what there is so far.
With --prometheus, a workload's history is read, and its pod is sampled only with --for.`,
		Example: `  caulk diagnose deploy/operator -n operators
  caulk diagnose pod/operator-0 --healthy pod/operator-1
  caulk diagnose deploy/operator -n operators --prometheus http://localhost:9090
  caulk diagnose http://localhost:6060 --for 5m
  caulk diagnose http://localhost:6060 --target-metrics http://localhost:8080/metrics
  caulk diagnose --pid 4242 http://localhost:6060
  caulk diagnose sick-pod --healthy fine-pod
  caulk diagnose heap-*.pb.gz
  caulk diagnose recording -o report.html
  caulk diagnose heap.pb.gz --observed 250MiB..1.3GiB/4w --limit 2Gi
  caulk diagnose recording --format json --fail-on leak,suspect
  caulk diagnose soak --tolerate 1MiB/h --fail-on leak,suspect,outside-heap,inconclusive`,
		RunE: job(c.run),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	c.registerAnswer(cmd)
	flags.Var(&c.failOn, "fail-on", "exit with 3 on any of these: "+strings.Join(verdicts(result.Verdicts()).names(), ", "))
	c.registerFigures(cmd)
	flags.StringArrayVar(&c.healthy.args, "healthy", nil, "a file, folder, URL or pod (a `source`) of a sibling that is fine, to compare with; may be repeated")
	flags.StringVar(&c.healthy.metrics, "healthy-metrics", "", "`URL` of the sibling's metrics, if they are not beside its profiles")
	flags.StringVar(&c.healthy.place.namespace, "healthy-namespace", "", "the `name` of the sibling pod's namespace, if it is another")
	flags.StringVar(&c.healthy.place.context, "healthy-context", "", "the `name` of the sibling pod's context, if it is in another cluster")
	c.prometheus.register(cmd)
	c.live.register(cmd, defaultFor, "how long to sample a URL, a pod or a PID")
	c.heldBy.register(cmd, "stop the process briefly before and after sampling, to count what its collections gain and say who holds the memory")
	completeFlag(cmd, "fail-on", cobra.ShellCompDirectiveNoFileComp, verdicts(result.Verdicts()).names()...)
	for _, name := range []string{"healthy-metrics", "healthy-namespace", "healthy-context"} {
		completeFlag(cmd, name, cobra.ShellCompDirectiveNoFileComp)
	}
	return cmd
}

// registerFigures adds the flags for what the user knows and the evidence may not have.
func (c *diagnoseCommand) registerFigures(cmd *cobra.Command) {
	cmd.Flags().Var(&c.observed, "observed", "the container's memory on your dashboard: 1.3GiB, or 250MiB..1.3GiB/4w for its growth")
	cmd.Flags().Var(&c.limit, "limit", "the container's memory limit, such as 512Mi")
	completeFlag(cmd, "observed", cobra.ShellCompDirectiveNoFileComp)
	completeFlag(cmd, "limit", cobra.ShellCompDirectiveNoFileComp)
}

// complete adds to the evidence what the flags gave.
func (c *diagnoseCommand) complete(ev *evidence.Evidence, history *evidence.History, healthy *evidence.Evidence) {
	ev.History, ev.Sibling = cmp.Or(history, ev.History), cmp.Or(healthy, ev.Sibling)
	ev.Observed, ev.Limit = cmp.Or(c.observed.value, ev.Observed), cmp.Or(float64(c.limit), ev.Limit)
}

func (c *diagnoseCommand) run(cmd *cobra.Command, args []string) error {
	sick, healthy, err := c.parseSources(args)
	if err != nil {
		return usageError(err)
	}
	if err := c.heldBy.check(cmd, c.live.pid); err != nil {
		return usageError(err)
	}
	if err := c.prepare(cmd, slices.Concat(sick.paths, healthy.paths)); err != nil {
		return err
	}

	history, err := c.readHistory(cmd.Context(), sick)
	if err != nil {
		return err
	}
	found, err := c.gather(cmd.Context(), sick, healthy)
	if err != nil {
		return err
	}
	c.complete(found.evidence, history, found.healthy)
	answer, err := c.answer(found.evidence)
	if err != nil {
		return err
	}
	d := words.Diagnosis(answer, found.target)
	if c.format == reportHTML {
		d.Detail = chart.Detail(answer)
	}
	d.Warnings = slices.Concat(found.failures, d.Warnings)

	if err := outputFile(c.output).deliver(c.streams.Out, func(w io.Writer) error { return c.format.writeDiagnosis(w, d) }); err != nil {
		return err
	}
	if slices.Contains(c.failOn, d.Verdict) {
		return &exitError{exitMatched, fmt.Errorf("the verdict is %s, which --fail-on lists", d.Verdict)}
	}
	return nil
}

func (c *diagnoseCommand) parseSources(args []string) (sick, healthy sources, err error) {
	if c.prometheus.given() {
		return c.historySources(args)
	}
	if sick, err = splitSources(args); err != nil {
		return sick, healthy, err
	}
	if err := c.live.kube.addSelector(&sick); err != nil {
		return sick, healthy, err
	}
	sick.pid = c.live.pid
	if err := c.prometheus.checkUsed(); err != nil {
		return sick, healthy, err
	}
	if sick.isEmpty() && c.observed.value == nil {
		return sick, healthy, errors.New("nothing to diagnose. Give files, a folder, a URL such as http://localhost:6060, a pod such as deploy/NAME, --pid or --observed")
	}
	if healthy, err = c.healthy.parse(sick); err != nil {
		return sick, healthy, err
	}
	return sick, healthy, c.live.checkUsed(sick, healthy)
}
