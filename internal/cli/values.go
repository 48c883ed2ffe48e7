package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// A duration is a flag that takes Go's durations, and days and weeks too.
type duration time.Duration

var daysOrWeeks = regexp.MustCompile(`[\d.]+[dw]`)

func (d *duration) Set(text string) error {
	inHours := daysOrWeeks.ReplaceAllStringFunc(text, func(part string) string {
		n, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			return part
		}
		unit := units.Day
		if strings.HasSuffix(part, "w") {
			unit = units.Week
		}
		return strconv.FormatFloat(n*unit.Hours(), 'f', -1, 64) + "h"
	})
	parsed, err := time.ParseDuration(inHours)
	if err != nil || parsed < 0 {
		return errors.New("write a length of time, such as 30s, 5m, 12h, 3d or 2w")
	}
	*d = duration(parsed)
	return nil
}

// String leaves out trailing zero units, as in "2m".
func (d *duration) String() string {
	if *d == 0 {
		return "0"
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(*d).String())
}

func (*duration) Type() string { return "duration" }

// A processID is a flag that takes a PID. It is 0 until it is set.
type processID int

func (p *processID) Set(text string) error {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || n <= 0 || *p != 0 {
		return errors.New("give the number of one process, as pgrep -n NAME prints it")
	}
	*p = processID(n)
	return nil
}

func (p *processID) String() string { return strconv.Itoa(int(*p)) }
func (*processID) Type() string     { return "PID" }

// A format is the flag that chooses how a result is written.
type format string

const (
	formatText format = "text"
	formatJSON format = "json"
)

func (f *format) register(cmd *cobra.Command) {
	*f = formatText
	cmd.Flags().Var(f, "format", "how to write the result: text or json")
	completeFlag(cmd, "format", cobra.ShellCompDirectiveNoFileComp, string(formatText), string(formatJSON))
}

func (f *format) Set(text string) error {
	if format(text) != formatText && format(text) != formatJSON {
		return errors.New("use text or json")
	}
	*f = format(text)
	return nil
}

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "format" }

// verdicts is a flag that takes a list of verdicts, and may be repeated.
type verdicts []result.Verdict

func (v *verdicts) Set(text string) error {
	for name := range strings.SplitSeq(text, ",") {
		verdict := result.Verdict(strings.TrimSpace(name))
		if !slices.Contains(result.Verdicts(), verdict) {
			return fmt.Errorf("%q is not a verdict. Use %s", verdict, strings.Join(verdicts(result.Verdicts()).names(), ", "))
		}
		*v = append(*v, verdict)
	}
	return nil
}

func (v verdicts) names() []string {
	var names []string
	for _, verdict := range v {
		names = append(names, string(verdict))
	}
	return names
}

func (v *verdicts) String() string { return strings.Join(v.names(), ",") }
func (*verdicts) Type() string     { return "verdicts" }
