// Package gctrace reads the lines that GODEBUG=gctrace=1 makes the runtime print, from Go 1.6 on.
package gctrace

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
)

const (
	// maxSideBySide is how many processes can be told apart in one log, as "kubectl logs -l" mixes them.
	maxSideBySide = 16
	// megabyte is what the runtime calls MB. It rounds down.
	megabyte = 1 << 20
)

// A Cycle is one garbage collection. Sizes are in bytes.
type Cycle struct {
	// Origin holds only the index of its line.
	evidence.Origin
	Number int
	// Uptime is the process's age in seconds.
	Uptime float64
	// Live is the heap that the cycle marked, and Goal the size at which it was due to end.
	Live, Goal float64
}

var cycleLine = regexp.MustCompile(
	`\bgc (\d{1,9}) @(\d{1,10}(?:\.\d+)?)s \d+%[^:]*: .*?\d+->\d+->(\d{1,9}) MB, +(\d{1,13}) MB goal`)

// Find returns the cycles in lines, whatever comes first on them. One that is repeated counts once.
func Find(lines []string) (cycles []*Cycle, repeats []int) {
	seen := map[[4]float64]bool{}
	for i, line := range lines {
		if !strings.Contains(line, " MB goal") {
			continue
		}
		m := cycleLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		c := Cycle{Number: int(number(m[1])), Uptime: number(m[2]), Live: number(m[3]) * megabyte, Goal: number(m[4]) * megabyte}
		figures := [...]float64{float64(c.Number), c.Uptime, c.Live, c.Goal}
		if seen[figures] {
			repeats = append(repeats, i)
			continue
		}
		seen[figures], c.Line = true, i
		cycles = append(cycles, &c)
	}
	return cycles, repeats
}

func number(digits string) float64 {
	n, _ := strconv.ParseFloat(digits, 64) // The pattern admits only numbers.
	return n
}

// Split deals cycles into the runs of processes. A run ends where the number or the uptime falls.
// sideBySide says that the lines of some runs take turns.
func Split(cycles []*Cycle) (runs [][]*Cycle, sideBySide bool) {
	var recent []int // indexes of runs, the latest first
	for _, c := range cycles {
		step := func(run int) int {
			last := runs[run][len(runs[run])-1]
			if c.Uptime < last.Uptime {
				return 0
			}
			return c.Number - last.Number
		}
		// Going back to an earlier run takes the very next number. The latest may have lines left out.
		place := slices.IndexFunc(recent, func(run int) bool { return step(run) == 1 })
		if place < 0 && len(recent) > 0 && step(recent[0]) > 0 {
			place = 0
		}
		run := len(runs)
		if place < 0 {
			runs = append(runs, nil)
		} else {
			run, sideBySide = recent[place], sideBySide || place > 0
			recent = slices.Delete(recent, place, place+1)
		}
		runs[run] = append(runs[run], c)
		recent = slices.Insert(recent[:min(len(recent), maxSideBySide-1)], 0, run)
	}
	return runs, sideBySide
}

// Thin keeps at most so many cycles of a run, evenly spread over its time, with the first and the last.
func Thin(run []*Cycle, most int) []*Cycle {
	if len(run) <= most {
		return run
	}
	first, last := run[0], run[len(run)-1]
	gap := (last.Uptime - first.Uptime) / float64(most-1)
	kept := []*Cycle{first}
	for _, c := range run[1 : len(run)-1] {
		if len(kept) < most-1 && c.Uptime >= kept[len(kept)-1].Uptime+gap {
			kept = append(kept, c)
		}
	}
	return append(kept, last)
}
