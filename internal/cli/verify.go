package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/report"
	"github.com/caulk-dev/caulk/internal/report/html"
	"github.com/caulk-dev/caulk/internal/report/words"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// verifyCommand reads each side as diagnose reads its sources.
type verifyCommand struct{ diagnoseCommand }

// sideNames are the arguments, as the help and the errors call them.
var sideNames = [2]string{"BEFORE", "AFTER"}

func newVerify(streams Streams) *cobra.Command {
	c := &verifyCommand{diagnoseCommand{streams: streams}}
	cmd := &cobra.Command{
		Use:   "verify BEFORE AFTER",
		Short: "Prove that a change fixed a leak",
		Long: `Say of each leak in BEFORE whether it is gone from AFTER, for the same work.

Each is one source as diagnose takes it: a file, a folder, a recording, - for standard
input, a URL or a pod. Two live ones are sampled one after the other. With --prometheus,
give one workload: its latest image is compared with the one before.
The exit code is 0 if the result is fixed, and 3 for any other.`,
		Example: `  caulk verify before after
  caulk verify before http://localhost:6060 --for 5m
  caulk verify before after --per http_requests_total -o fix.md
  caulk verify deploy/operator -n operators --prometheus http://localhost:9090`,
		RunE: job(c.run),
	}
	cmd.Flags().SortFlags = false
	c.registerAnswer(cmd)
	c.prometheus.register(cmd)
	c.live.register(cmd, defaultFor, "how long to sample a URL, a pod or a PID")
	return cmd
}

func (c *verifyCommand) run(cmd *cobra.Command, args []string) error {
	sides, err := c.parseSides(args)
	if err != nil {
		return usageError(err)
	}
	if err := c.prepare(cmd, slices.Concat(sides[0].paths, sides[1].paths)); err != nil {
		return err
	}
	read := c.readSides
	if c.prometheus.given() {
		read = c.readRollout
	}
	found, err := read(cmd.Context(), sides)
	if err != nil {
		return err
	}
	var answers [2]*diagnose.Answer
	for i, side := range found {
		if answers[i], err = c.answer(side.evidence); err != nil {
			return fmt.Errorf("%s: %w", sideNames[i], err)
		}
		if !answers[i].Measured() {
			return fmt.Errorf("%s has no figures of memory. Give a recording, or heap profiles or metrics from several moments", sideNames[i])
		}
	}
	if !answers[0].Run.Resembles(answers[1].Run.Run) {
		return errors.New("BEFORE and AFTER are of two different programs: they share too little of their code or metrics. Give two runs of one program")
	}
	v := words.Verification(diagnose.Verify(answers[0], answers[1]), found[0].target, found[1].target)
	v.Warnings = slices.Concat(found[0].failures, found[1].failures, v.Warnings)
	if err := outputFile(c.output).deliver(c.streams.Out, func(w io.Writer) error { return c.format.writeVerification(w, v) }); err != nil {
		return err
	}
	if v.Result != result.Fixed {
		return &exitError{exitMatched, fmt.Errorf("the result is %s", v.Result)}
	}
	return nil
}

// parseSides lets --pid and -l stand for AFTER, or add to its URL.
func (c *verifyCommand) parseSides(args []string) (sides [2]sources, err error) {
	if c.prometheus.given() {
		if sides[1], _, err = c.historySources(args); err == nil && !sides[1].isEmpty() {
			err = errors.New("with --prometheus, both sides come from the history. Give only the workload, without files or --for")
		}
		return sides, err
	}
	for i, arg := range args[:min(len(args), len(sides))] {
		if sides[i], err = splitSources([]string{arg}); err != nil {
			return sides, err
		}
	}
	sides[1].pid = c.live.pid
	if err := errors.Join(c.live.kube.addSelector(&sides[1]), c.prometheus.checkUsed()); err != nil {
		return sides, err
	}
	switch {
	case len(args) > len(sides) || sides[0].isEmpty() || sides[1].isEmpty():
		return sides, errors.New("give two sources, BEFORE and AFTER. Put the files of each in a folder")
	case sides[0].stdin && sides[1].stdin:
		return sides, errors.New("standard input can be read only once. Give one side as a file")
	case sides[0].isLive() && (c.live.pid != 0 || sides[1].isLive() && c.live.metrics != ""):
		return sides, errors.New("--pid and --target-metrics are about one program. Save BEFORE with caulk record, and give the recording")
	case sides[0].isLive() && !sides[1].isLive():
		return sides, c.live.checkUsed(sides[0], sources{})
	}
	return sides, c.live.checkUsed(sides[1], sides[0])
}

// readSides reads files before it samples a program: a bad path should not cost the wait.
func (c *verifyCommand) readSides(ctx context.Context, sides [2]sources) (found [2]gathered, err error) {
	order := []int{0, 1}
	if sides[0].isLive() && !sides[1].isLive() {
		slices.Reverse(order)
	}
	for _, i := range order {
		if found[i], err = c.gather(ctx, sides[i], sources{}); err != nil {
			return found, fmt.Errorf("%s: %w", sideNames[i], err)
		}
	}
	if found[0].keyID != found[1].keyID {
		return found, errOtherAliases
	}
	return found, nil
}

func (c *verifyCommand) readRollout(ctx context.Context, sides [2]sources) (found [2]gathered, err error) {
	history, err := c.readHistory(ctx, sides[1])
	if err != nil {
		return found, err
	}
	before, after, ok := diagnose.SplitAtRollout(history)
	if !ok {
		return found, fmt.Errorf("the last %s of history show no change of image. Read more with --since, and check that the store has kube_pod_container_info",
			units.Duration(time.Duration(c.prometheus.since)))
	}
	return [2]gathered{{evidence: &evidence.Evidence{History: before}}, {evidence: &evidence.Evidence{History: after}}}, nil
}

func (f reportFormat) writeVerification(w io.Writer, v *result.Verification) error {
	switch f.on(w) {
	case reportJSON:
		return report.VerificationJSON(w, v)
	case reportHTML:
		return html.Verification(w, v)
	case reportMarkdown:
		return report.VerificationMarkdown(w, v)
	default:
		return report.VerificationText(w, v, styleFor(w))
	}
}
