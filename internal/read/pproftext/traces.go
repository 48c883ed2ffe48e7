package pproftext

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/page"
	"github.com/caulk-dev/caulk/internal/units"
)

// sizeClassStep divides every object size of 1 kB and more, so it restores what rounding took from one.
const sizeClassStep = 128

// A trace is one sample of pprof's traces report.
type trace struct {
	value quantity
	// size is that of one object, or 0 if it is not shown.
	size   float64
	frames []evidence.Frame
}

// isTraceRule tells the rule of traces, whose cross is on the left, from that of peek and tree.
func isTraceRule(line string) bool {
	return strings.HasPrefix(line, "---") && isRule(line) && strings.Contains(line[:len(line)/2], "+")
}

// readTraces reads the report of "pprof -traces".
func (f *finder) readTraces(line string) bool {
	if !isTraceRule(line) && !strings.HasPrefix(line, "bytes: ") {
		return false
	}
	traces, to, closed := f.scanTraces()
	if len(traces) == 0 {
		f.at = to + 1
		return true
	}
	var d dimension
	var negative bool
	for _, t := range traces {
		d, negative = cmp.Or(d, t.value.dimension), negative || t.value.value < 0
	}
	// With no total to compare, only a prompt or a header ties these traces to the session.
	if f.session.reported && !f.heading.prompted {
		f.session = session{}
	}
	s := f.enter(0)
	piece := Piece{From: f.start(), To: to, What: "pprof traces (" + units.Count(float64(len(traces)), "stack") + ")"}
	m, excerpt := measure(s.sampleType, d), !closed || !f.heading.typed
	partial := s.diff || negative || f.heading.filtered || len(s.filters) > 0
	if partial || (m != evidence.InUseBytes && m != evidence.GoroutineCount) {
		piece.Table = &evidence.Table{
			Time: s.time, Binary: s.binary, Measure: m, Diff: s.diff || negative, Filtered: f.filtered(),
		}
		piece.Table.Rows = Tabulate(func(yield func([]evidence.Frame, float64) bool) {
			for _, t := range traces {
				yield(t.frames, t.value.value)
			}
		})
		if !partial && !excerpt {
			for _, t := range traces {
				piece.Table.Total += t.value.value
			}
		}
	} else {
		kind := Heap
		if s.sampleType == "goroutineleak" {
			kind = Leaked
		} else if m == evidence.GoroutineCount {
			kind = Goroutines
		}
		piece.Profile = &Profile{Kind: kind, Time: s.time, Binary: s.binary, Samples: samplesOf(traces, kind), Excerpt: excerpt}
	}
	f.add(piece)
	return true
}

// scanTraces returns the traces from the current line on, the index of their last line, and whether
// they end with a rule and have nothing left out.
func (f *finder) scanTraces() (traces []trace, to int, closed bool) {
	var size float64
	var inStack, elided bool
	to = f.at
	for line, i := f.next(f.at); i < len(f.lines); line, i = f.next(i + 1) {
		first, rest := cutField(line)
		value, hasValue := parseQuantity(first)
		switch {
		case isTraceRule(line):
			size, inStack, closed = 0, false, true
		case page.IsElision(line):
			elided = true
			continue
		case inStack:
			frame, ok := parseTraceFrame(line, f.lines[i])
			if !ok {
				return traces, to, false
			}
			last := &traces[len(traces)-1]
			last.frames = append(last.frames, frame)
		case hasValue:
			frame, ok := parseTraceFrame(rest, f.lines[i])
			if !ok {
				return traces, to, closed && !elided
			}
			traces = append(traces, trace{value, size, []evidence.Frame{frame}})
			inStack, closed = true, false
		case strings.HasSuffix(first, ":") && !slices.Contains([]string{"File:", "Type:", "Time:"}, first):
			if label, ok := parseQuantity(rest); ok && first == "bytes:" {
				size = label.value
			}
			// After a trace, such a line may as well be the prose that follows the report.
			if len(traces) > 0 {
				continue
			}
		default:
			return traces, to, closed && !elided
		}
		to = i
	}
	return traces, to, closed && !elided
}

// parseTraceFrame reads s, the end of line. It is strict, since only its shape tells a frame from
// prose: a name with no dot, as in C and assembly, needs the report's spacing before it.
func parseTraceFrame(s, line string) (evidence.Frame, bool) {
	frame, remark, ok := parseFrame(s)
	isName := strings.Contains(frame.Function, ".") || (strings.Contains(line, "   "+s) && !isSpacing(s))
	return frame, ok && remark == "" && isName && !strings.Contains(frame.Function, "://")
}

func samplesOf(traces []trace, kind Kind) []evidence.Sample {
	var samples []evidence.Sample
	for _, t := range traces {
		value := int64(math.Round(t.value.value))
		if value <= 0 {
			continue
		}
		sample := evidence.Sample{Stack: &evidence.Stack{Frames: t.frames}, Count: value}
		if kind == Heap {
			sample.Bytes, sample.Size, sample.Count = value, max(int64(t.size), 0), 1
			if t.size >= 1<<10 {
				sample.Size = int64(math.Round(t.size/sizeClassStep)) * sizeClassStep
			}
			if sample.Size > 0 {
				sample.Count = max((value+sample.Size/2)/sample.Size, 1)
			}
		}
		samples = append(samples, sample)
	}
	return samples
}

// Tabulate adds up the values of stacks by function as pprof's tree does, largest flat figure first. It
// reads all of them.
func Tabulate(stacks iter.Seq2[[]evidence.Frame, float64]) []evidence.Row {
	type edge struct{ caller, callee evidence.Frame }
	// A tally is a place in a slice, and the last trace that counted there: recursion counts once.
	type tally struct{ index, trace int }
	var rows []evidence.Row
	functions, edges := map[evidence.Frame]*tally{}, map[edge]*tally{}
	n := 0
	for frames, value := range stacks {
		if n++; value == 0 {
			continue
		}
		for i, frame := range frames {
			if functions[frame] == nil {
				functions[frame] = &tally{len(rows), -1}
				rows = append(rows, evidence.Row{Frame: frame})
			}
			function := functions[frame]
			row := &rows[function.index]
			if i == 0 {
				row.Flat += value
			}
			if function.trace != n {
				function.trace, row.Cum = n, row.Cum+value
			}
			if i+1 == len(frames) || frames[i+1] == frame {
				continue
			}
			e := edge{frames[i+1], frame}
			if edges[e] == nil {
				edges[e] = &tally{len(row.Callers), -1}
				row.Callers = append(row.Callers, evidence.Call{Frame: e.caller})
			}
			if call := edges[e]; call.trace != n {
				call.trace = n
				row.Callers[call.index].Value += value
			}
		}
	}
	for _, row := range rows {
		slices.SortStableFunc(row.Callers, func(a, b evidence.Call) int { return cmp.Compare(math.Abs(b.Value), math.Abs(a.Value)) })
	}
	slices.SortStableFunc(rows, func(a, b evidence.Row) int { return cmp.Compare(math.Abs(b.Flat), math.Abs(a.Flat)) })
	return rows
}
