package pproftext

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// maxStrayLines is how many lines of other text may stand between a command or a header and its
// report. A command further up is more likely someone's advice than what was run.
const maxStrayLines = 3

// A session is what is known about the profile that one run of pprof has open.
type session struct {
	binary string
	time   time.Time
	// sampleType is in pprof's words, such as "inuse_space", or "" if unknown.
	sampleType string
	diff       bool
	// filters are the names of those that are set.
	filters []string
	// labelled says that the header's Type or Time line was seen, and reported that a report followed.
	labelled, reported bool
	// total is that of the last report, or 0 if a setting that changes it has changed since.
	total float64
}

// A heading is what the lines just above a report say about that report alone.
type heading struct {
	// started says that there is such a line, and from is the index of the first.
	started bool
	from    int
	// stray counts the lines of other text since the last of pprof's.
	stray int
	// prompted says that a prompt asked for the report, so that a header does not start a new session.
	prompted bool
	// typed says that there is a Type line.
	typed    bool
	total    quantity
	filtered bool
	diff     bool
	// rowUnit is the unit of the rows, which the oldest pprof states only once.
	rowUnit quantity
}

var (
	totalOfLine  = regexp.MustCompile(`(\S+?)(?:, \S+%)? of (\S+) total\b`)
	oldTotalLine = regexp.MustCompile(`^Total: (-?[\d.]+) ?(\w*)$`)
	commandLine  = regexp.MustCompile(`(?:go(?:\.exe)? +tool +|^|[$#%>❯] )pprof +(.*)|go +tool +pprof`)
)

// note learns what it can from the current line, which starts no piece.
func (f *finder) note(line string) {
	if isSpacing(line) {
		return
	}
	invoked := strings.Contains(line, "pprof") && f.noteInvocation(line)
	if f.noteTotal(line) || invoked || f.noteLabel(line) || f.noteLegend(line) {
		if !f.heading.started {
			f.heading.started, f.heading.from = true, f.at
		}
		f.heading.stray = 0
		return
	}
	if isChatter(line) {
		return
	}
	// The piece will not take in other text, though what the heading said may still hold.
	f.heading.started = false
	if f.heading.stray++; f.heading.stray > maxStrayLines {
		f.heading = heading{stray: f.heading.stray}
		if !f.session.labelled && !f.session.reported {
			f.session = session{}
		}
	}
}

// noteInvocation reads a prompt or a command line.
func (f *finder) noteInvocation(line string) bool {
	if command, ok := strings.CutPrefix(strings.TrimPrefix(line, "("), "pprof)"); ok {
		f.heading = heading{}
		f.notePrompt(strings.TrimSpace(command))
		return true
	}
	m := commandLine.FindStringSubmatch(line)
	// A sentence may start with the word too.
	if m == nil || (strings.HasPrefix(line, "pprof ") && !strings.HasPrefix(m[1], "-") && !strings.HasPrefix(m[1], "http")) {
		return false
	}
	f.session, f.heading = parseCommand(strings.Fields(m[1])), heading{}
	return true
}

func (f *finder) notePrompt(command string) {
	if name, value, ok := strings.Cut(command, "="); ok && !strings.Contains(strings.TrimSpace(name), " ") {
		f.session.set(strings.TrimSpace(name), strings.Trim(value, `"' `))
		return
	}
	verb, arguments := cutField(command)
	switch strings.TrimRight(verb, "0123456789") {
	case "exit", "quit", "q":
		f.session = session{}
	case "top", "text", "tree", "traces":
		f.heading.prompted = true
		f.heading.filtered = slices.ContainsFunc(strings.Fields(arguments), isFilterArgument)
	case "peek":
		f.heading.prompted = true
	default:
		f.session.set(verb, "")
	}
}

// isFilterArgument reports whether an argument of a prompt's report is a pattern to focus on or ignore.
func isFilterArgument(argument string) bool {
	return !startsAsNumber(argument) && !slices.Contains([]string{"cum", "flat"}, strings.TrimLeft(argument, "-"))
}

// parseCommand reads the arguments of "go tool pprof".
func parseCommand(arguments []string) session {
	var s session
	var defaultType string
	for i := 0; i < len(arguments) && arguments[i] != "|" && arguments[i] != ">"; i++ {
		argument := strings.Trim(arguments[i], "`'\"")
		if !strings.HasPrefix(argument, "-") {
			source, query, _ := strings.Cut(argument, "?")
			if sampleType := typeOfSource(source); sampleType != "" {
				defaultType = sampleType
				s.diff = s.diff || strings.Contains(query, "seconds=")
			}
			continue
		}
		name, value, joined := strings.Cut(strings.TrimLeft(argument, "-"), "=")
		if !joined && (name == "sample_index" || isFilter(name)) && i+1 < len(arguments) {
			i++
			value = arguments[i]
		}
		s.set(name, strings.Trim(value, `"'`))
	}
	s.sampleType = cmp.Or(s.sampleType, defaultType)
	return s
}

// typeOfSource returns the sample type that pprof shows by default for a URL or file, if the name tells it.
func typeOfSource(source string) string {
	switch name := path.Base(source); {
	case strings.HasSuffix(source, "/debug/pprof/heap"):
		return "inuse_space"
	case strings.HasPrefix(name, "allocs"):
		return "alloc_space"
	case strings.HasPrefix(name, "goroutineleak"):
		return "goroutineleak"
	case strings.HasPrefix(name, "goroutine"):
		return "goroutine"
	}
	return ""
}

// set applies one of pprof's options.
func (s *session) set(name, value string) {
	heapTypes := []string{"alloc_objects", "alloc_space", "inuse_objects", "inuse_space"}
	switch {
	case name == "sample_index" && value != "":
		if index, ok := parseCount(value); ok && index < int64(len(heapTypes)) {
			value = heapTypes[index]
		}
		s.sampleType, s.total = value, 0
	case slices.Contains(heapTypes, name):
		s.sampleType, s.total = name, 0
	case name == "base" || name == "diff_base":
		s.diff = true
	case isFilter(name):
		s.filters = slices.DeleteFunc(s.filters, func(filter string) bool { return filter == name })
		if value != "" {
			s.filters = append(s.filters, name)
		}
	}
}

func isFilter(option string) bool {
	return slices.Contains([]string{"focus", "ignore", "hide", "show", "show_from", "prune_from", "tagfocus", "tagignore"}, option)
}

// noteLabel reads a line of the header that pprof prints on opening a profile.
func (f *finder) noteLabel(line string) bool {
	key, value, _ := strings.Cut(line, ":")
	value = strings.TrimSpace(value)
	switch key {
	case "File":
		// Prose has such lines too, but not above the rest of a header.
		below, _ := f.next(f.at + 1)
		if key, _, _ := strings.Cut(below, ":"); key != "Type" && key != "Build ID" && key != "Time" {
			return false
		}
		f.open(f.session.labelled)
		f.session.binary = strings.Clone(value)
	case "Type":
		if _, known := meanings[value]; !known {
			return false
		}
		f.open(f.session.labelled && !f.heading.started || f.heading.typed)
		f.session.sampleType, f.session.labelled, f.heading.typed = value, true, true
	case "Time":
		when, ok := parseTime(value)
		if !ok {
			return false
		}
		f.open(!f.session.time.IsZero())
		f.session.time, f.session.labelled = when, true
	case "Duration":
		if !strings.Contains(value, "Total samples") {
			return false
		}
		// A heap or goroutine profile that has a duration is a delta, from ?seconds=.
		if meanings[f.session.sampleType].measure != evidence.Duration {
			f.session.diff = f.session.diff || f.heading.typed
		}
	default:
		return key == "Build ID" || key == "Doc"
	}
	return true
}

// open starts a new session at a header line, if the present one has had its header or a report.
func (f *finder) open(repeated bool) {
	if (repeated || f.session.reported) && !f.heading.prompted {
		f.session, f.heading = session{}, heading{}
	}
}

// noteTotal reads a line that states the profile's total.
func (f *finder) noteTotal(line string) bool {
	if strings.Contains(line, " total") {
		m := totalOfLine.FindStringSubmatch(line)
		if m == nil {
			return false
		}
		shown, isShown := parseQuantity(m[1])
		total, isTotal := parseQuantity(m[2])
		if isShown && isTotal {
			f.heading.total, f.heading.rowUnit, f.heading.diff = total, quantity{}, shown.value < 0
		}
		return isShown && isTotal
	}
	if !strings.HasPrefix(line, "Total: ") {
		return false
	}
	m := oldTotalLine.FindStringSubmatch(line)
	if m == nil {
		return false
	}
	name := m[2]
	if name == "samples" {
		f.session.sampleType = name
	}
	if name == "samples" || name == "objects" {
		name = ""
	}
	total, ok := parseQuantity(m[1] + name)
	if ok {
		f.heading.total, f.heading.rowUnit = total, unitsByName[name]
	}
	return ok
}

// noteLegend reads the other lines that stand above a table's rows.
func (f *finder) noteLegend(line string) bool {
	if option, _, ok := strings.Cut(line, "="); (ok && isFilter(option)) || strings.HasPrefix(line, "Active filters:") {
		f.heading.filtered = true
		return true
	}
	return isColumnNames(line) || isRule(line) || strings.HasPrefix(line, "Showing top ") ||
		(strings.HasPrefix(line, "Dropped ") && strings.Contains(line, "<="))
}

func isColumnNames(line string) bool {
	return strings.Contains(line, "flat%") && strings.Contains(line, "sum%")
}

// isRule reports whether a line is the one that parts the entries of a report, or that under the
// column names of a Markdown table.
func isRule(line string) bool {
	return strings.Contains(line, "---") && strings.ContainsAny(line, "+|") && strings.Trim(line, "-+|: ") == ""
}

// isChatter reports whether a line is one that pprof prints as it starts.
func isChatter(line string) bool {
	return slices.ContainsFunc([]string{
		"Fetching profile", "Saved profile", "Entering interactive", "Welcome to pprof", "Please wait",
		"Main binary filename", "Local symbolization", "Some binary filenames", "Try setting PPROF_",
	}, func(start string) bool { return strings.HasPrefix(line, start) })
}

// enter returns the session of a report with this total, or 0 for an unknown one. Another total than
// the last report's means another profile, of which nothing is known.
func (f *finder) enter(total float64) session {
	if !f.heading.typed && f.session.total != 0 && total != 0 && !near(total, f.session.total, sameTotal) {
		f.session = session{}
	}
	f.session.reported = true
	f.session.total = cmp.Or(total, f.session.total)
	return f.session
}

// add records a piece that ends the heading, and moves past it.
func (f *finder) add(piece Piece) {
	f.pieces = append(f.pieces, piece)
	f.at, f.heading = piece.To+1, heading{}
}

// start indexes the first line of the report whose body starts at the current line.
func (f *finder) start() int {
	if f.heading.started {
		return f.heading.from
	}
	return f.at
}
