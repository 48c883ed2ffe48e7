package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/units"
)

// registerAnswer adds the flags that diagnose and verify share: what is asked, and where the answer goes.
func (c *diagnoseCommand) registerAnswer(cmd *cobra.Command) {
	flags := cmd.Flags()
	c.format.register(cmd)
	flags.StringVarP(&c.output, "output", "o", "", reportOutputUsage)
	flags.StringSliceVar(&c.own, "own", nil, "import path `prefixes` of your code (default: worked out from the profiles)")
	flags.StringVar(&c.per, "per", "", "the `metric` that counts the program's work (default: its reconciles)")
	flags.Var(&c.tolerate, "tolerate", "the slowest leak that must be ruled out, such as 1MiB/h")
	for _, name := range []string{"own", "per", "tolerate"} {
		completeFlag(cmd, name, cobra.ShellCompDirectiveNoFileComp)
	}
}

// prepare checks those flags before anything is read or sampled.
func (c *diagnoseCommand) prepare(cmd *cobra.Command, inputs []string) (err error) {
	switch {
	case slices.Contains(c.own, ""):
		return usageError(errors.New("--own has an empty prefix. Give an import path, such as example.com/operator"))
	case cmd.Flags().Changed("per") && (c.per == "" || strings.ContainsAny(c.per, "{( ")):
		return usageError(errors.New("--per takes the name of a counter, whose series are added up, such as http_requests_total"))
	}
	if c.output == "-" {
		c.output = ""
	}
	if c.output != "" {
		if err := outputFile(c.output).check(inputs); err != nil {
			return err
		}
	}
	if err := c.format.settle(cmd, c.output, c.streams.Out); err != nil {
		return err
	}
	c.known, err = catalog.Load()
	return err
}

// answer diagnoses evidence as the flags ask.
func (c *diagnoseCommand) answer(ev *evidence.Evidence) (a *diagnose.Answer, err error) {
	opts := diagnose.Options{Own: c.own, Container: c.live.kube.container, Tolerate: c.tolerate.perHour}
	if c.per != "" {
		if opts.Per, err = findCounter(ev, c.per); err != nil {
			return nil, err
		}
	}
	return diagnose.Diagnose(ev, c.known, opts), nil
}

// findCounter returns the family of a counter, or of a histogram whose _count is named.
func findCounter(ev *evidence.Evidence, name string) (string, error) {
	for _, life := range ev.Lifetimes {
		for _, s := range life.Snapshots {
			for _, family := range []string{name, strings.TrimSuffix(name, "_count")} {
				if f, ok := measure.Family(s, family); ok && f.Cumulative {
					return family, nil
				} else if ok {
					return "", fmt.Errorf("--per: %s is not a counter. Name one that only goes up with the work, such as one that ends in _total", name)
				}
			}
		}
	}
	return "", fmt.Errorf("--per: the evidence has no metric %s. Name a counter from the program's /metrics, as saved or sampled", name)
}

// A growthRate is a flag that takes a size and a time, as in 1MiB/h or 100Mi/7d.
type growthRate struct {
	text    string
	perHour float64
}

func (r *growthRate) Set(text string) error {
	const example = "give a size and a time, such as 1MiB/h or 100MiB/7d"
	size, span, _ := strings.Cut(text, "/")
	gain, err := units.ParseBytes(size)
	if err != nil || gain <= 0 || span == "" {
		return errors.New(example)
	}
	over, err := units.ParseSpan(span)
	if err != nil {
		return fmt.Errorf("%w; %s", err, example)
	}
	r.text, r.perHour = text, gain*float64(time.Hour)/float64(over)
	return nil
}

func (r *growthRate) String() string { return r.text }
func (*growthRate) Type() string     { return "rate" }
