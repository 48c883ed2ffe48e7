package page

import (
	"slices"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/read/dates"
)

// maxLead is how many lines may part the output of date from what it dates: commands, fences, blanks.
const maxLead = 4

// A line that holds a date is about it only if it is short, and holds little else, as in "At 1 March 2026:".
const maxDateLine, maxBesideDate = 80, 12

// Stamp returns the time in a line's log prefix, or zero. A prefix with no year gives none.
func (p *Page) Stamp(i int) dates.Date {
	if p.notes[i].seconds == 0 {
		return dates.Date{}
	}
	return dates.Exact(time.Unix(int64(p.notes[i].seconds), 0).UTC())
}

// Date returns the date of what starts at a line: its Stamp, or else one that has a line to itself
// just above, with nothing between them but a command. Otherwise it is zero.
func (p *Page) Date(i int) dates.Date {
	if p.notes[i].seconds != 0 {
		return p.Stamp(i)
	}
	for above := i - 1; above >= max(i-maxLead, 0); above-- {
		line := strings.Trim(p.Lines[above], "#=-*_: \t")
		if line == "" && p.notes[above].seconds != 0 {
			return p.Stamp(above) // The whole line was taken for a prefix.
		}
		if len(line) <= maxDateLine && strings.Contains(line, "20") {
			if m, ok := dates.Find(line); ok && m.HasYear && len(line)-(m.To-m.From) <= maxBesideDate && !strings.ContainsAny(line[m.To:], "0123456789") {
				return m.Date
			}
		}
		if line != "" && !isFiller(strings.TrimSpace(p.Lines[above])) {
			break
		}
	}
	return dates.Date{}
}

// Adjacent reports whether there is nothing between two lines but commands, blanks and what was taken.
func (p *Page) Adjacent(first, second int) bool {
	return first >= second || !slices.ContainsFunc(p.Lines[first+1:second], func(line string) bool { return !isFiller(strings.TrimSpace(line)) })
}

func isFiller(line string) bool { return line == "" || line == Break || isCommand(line) }

func isCommand(line string) bool {
	for _, word := range [...]string{"$ ", "# ", "cat ", "curl ", "grep ", "kubectl "} {
		if strings.Contains(line, word) {
			return true
		}
	}
	return false
}
