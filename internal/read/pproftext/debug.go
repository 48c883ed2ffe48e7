package pproftext

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/named"
	"github.com/caulk-dev/caulk/internal/read/page"
	"github.com/caulk-dev/caulk/internal/units"
)

// defaultPeriod is the default of runtime.MemProfileRate, for heap records that lost their header.
const defaultPeriod = 512 << 10

var (
	heapHeader = regexp.MustCompile(`heap profile: +(\d.*@) *heap(?:_v2)?/(\d+)$`)
	heapRecord = regexp.MustCompile(`^(\d+):\s+(\d+)\s+\[\s*(\d+):\s+(\d+)\s*\]\s+@`)
)

// readCounts reads a goroutine or goroutineleak profile in the form of debug=1. It passes over
// other profiles of that form, such as threadcreate.
func (f *finder) readCounts(line string) bool {
	name, total, hasHeader := parseCountHeader(line)
	if _, isRecord := parseCountRecord(line); !hasHeader && !isRecord {
		return false
	}
	first := f.at + 1
	if !hasHeader {
		first, name = f.at, "goroutine"
	}
	p := &Profile{Kind: Goroutines}
	var shown int64
	to := scanRecords(f, first, parseCountRecord, func(count int64, frames []evidence.Frame) {
		if count > 0 {
			p.Samples = append(p.Samples, evidence.Sample{Stack: &evidence.Stack{Frames: frames}, Count: count})
			shown = min(shown+count, maxFigure)
		}
	})
	if name == "goroutineleak" {
		p.Kind = Leaked
	} else if name != "goroutine" || max(shown, total) == 0 {
		f.at = to + 1
		return true
	}
	cut := shown < total && shown+f.unstarted(first, to) < total
	p.Excerpt, p.Unnamed = !hasHeader || cut, cut && shown == 0 && f.unnamed(first, to)
	what := units.Count(float64(shown), "goroutine")
	if cut {
		p.Total, what = total, units.Number(float64(shown))+" of "+units.Count(float64(total), "goroutine")
	}
	f.add(Piece{From: f.at, To: to, What: describe(name, p.Excerpt, what), Profile: p})
	return true
}

// unstarted counts the goroutines that have not run yet. Their record has one address, that of
// runtime.goexit, and no frames, even in a whole profile.
func (f *finder) unstarted(from, to int) int64 {
	var total int64
	for i := from; i <= to; i++ {
		line := f.line(i)
		if count, ok := parseCountRecord(line); ok && strings.Count(line, "0x") == 1 && !strings.Contains(line, "...") {
			total = min(total+count, maxFigure)
		}
	}
	return total
}

// unnamed reports whether lines that gave no frames hold some record's addresses.
func (f *finder) unnamed(from, to int) bool {
	return from <= to && slices.ContainsFunc(f.lines[from:to+1], func(line string) bool { return strings.Contains(line, "@ 0x") })
}

func describe(name string, excerpt bool, contents string) string {
	if excerpt {
		name = "part of a " + name
	}
	return name + " profile (" + contents + ")"
}

func parseCountHeader(line string) (name string, total int64, ok bool) {
	before, number, found := strings.Cut(line, " profile: total ")
	if found {
		total, ok = parseCount(number)
	}
	return before[strings.LastIndexAny(before, " \t")+1:], total, ok
}

func parseCountRecord(line string) (int64, bool) {
	if !startsAsNumber(line) {
		return 0, false
	}
	number, rest := cutField(line)
	count, ok := parseCount(number)
	return count, ok && strings.HasPrefix(rest, "@")
}

// scanRecords passes on each record from line first on that has frames. It returns the index of
// their last line, or first-1 if there are none.
func scanRecords[Record any](f *finder, first int, parse func(string) (Record, bool), visit func(Record, []evidence.Frame)) int {
	var record Record
	var frames []evidence.Frame
	var open bool
	flush := func() {
		if open && len(frames) > 0 {
			visit(record, frames)
		}
		frames = nil
	}
	to := first - 1
	for line, i := f.next(first); i < len(f.lines); line, i = f.next(i + 1) {
		body := strings.TrimLeft(line, "# \t")
		switch next, isRecord := parse(line); {
		case isRecord:
			flush()
			record, open = next, true
		case strings.HasPrefix(body, "0x"):
			if frame, ok := parseRecordFrame(body, line[0] == '#'); ok {
				frames = append(frames, frame)
			}
		case open && len(frames) == 0 && strings.Trim(line, "0123456789abcdefx ") == "":
			// A terminal has wrapped the record's first line in the middle of an address.
		case page.IsElision(line):
			// The frames after a gap may be another record's.
			if len(frames) > 0 {
				flush()
				open = false
			}
			continue
		case body != "" && !strings.HasPrefix(body, "labels:"):
			flush()
			return to
		}
		to = i
	}
	flush()
	return to
}

// parseRecordFrame reads "0x46d2ae main.f+0x2e /src/main.go:12". An address alone is a frame that has
// no name only if it is marked as a comment: otherwise it is the wrapped end of the record's first line.
func parseRecordFrame(line string, marked bool) (evidence.Frame, bool) {
	pc, rest := cutField(line)
	if rest == "" {
		return evidence.Frame{Function: strings.Clone(pc)}, marked
	}
	name, file, _ := cutName(rest)
	// Without its offset, the name was cut short.
	offset := strings.LastIndex(name, "+0x")
	if offset <= 0 {
		return evidence.Frame{}, false
	}
	frame := evidence.Frame{Function: strings.Clone(name[:offset])}
	locate(&frame, file)
	return frame, true
}

// heapCounts are the figures of a heap record, or of the header, as sampled.
type heapCounts struct {
	objects, bytes, allocatedObjects, allocatedBytes int64
}

func parseHeapRecord(line string) (heapCounts, bool) {
	var c heapCounts
	m := heapRecord.FindStringSubmatch(line[:strings.IndexByte(line, '@')+1])
	if m == nil {
		return c, false
	}
	for i, figure := range []*int64{&c.objects, &c.bytes, &c.allocatedObjects, &c.allocatedBytes} {
		var ok bool
		if *figure, ok = parseCount(m[i+1]); !ok {
			return c, false
		}
	}
	return c, true
}

func parseHeapHeader(line string) (stated heapCounts, period int64, ok bool) {
	if !strings.Contains(line, "heap profile:") {
		return stated, 0, false
	}
	m := heapHeader.FindStringSubmatch(line)
	if m == nil {
		return stated, 0, false
	}
	stated, hasCounts := parseHeapRecord(m[1])
	period, ok = parseCount(m[2])
	// The runtime writes twice its rate here, as the C++ profiler did.
	if !strings.Contains(line, "heap_v2/") {
		period /= 2
	}
	return stated, period, ok && hasCounts
}

// readHeap reads a heap profile in the form of debug=1, with its footer.
func (f *finder) readHeap(line string) bool {
	stated, period, hasHeader := parseHeapHeader(line)
	if _, isRecord := parseHeapRecord(line); !hasHeader && !isRecord {
		return false
	}
	first := f.at + 1
	if !hasHeader {
		first, period = f.at, defaultPeriod
	}
	heap := heapBuilder{period: period, places: map[string]int{}}
	to := scanRecords(f, first, parseHeapRecord, heap.add)
	p := heap.profile(stated, hasHeader)
	p.Unnamed = len(heap.samples) == 0 && f.unnamed(first, to)

	below, at := f.next(to + 1)
	for page.IsElision(below) {
		below, at = f.next(at + 1)
	}
	if len(p.Samples) == 0 && p.Excerpt && p.Total == 0 {
		f.at = to + 1
		return true
	}
	if figures, end := named.Footer(f.lines, at); !figures.Empty() {
		p.Figures, to = figures, end
	}
	f.add(Piece{From: f.at, To: to, What: describe("heap", p.Excerpt, units.Count(float64(len(p.Samples)), "stack")), Profile: p})
	return true
}

// A heapBuilder adds up the records of equal stack and object size, as the binary form's reader does.
type heapBuilder struct {
	period int64
	// Until the end, a sample's Freed is all that was allocated.
	samples []evidence.Sample
	places  map[string]int
	seen    heapCounts
}

func (h *heapBuilder) add(c heapCounts, frames []evidence.Frame) {
	h.seen.objects += c.objects
	h.seen.bytes += c.bytes
	h.seen.allocatedObjects += c.allocatedObjects

	size := c.allocatedBytes / max(c.allocatedObjects, 1)
	key := fmt.Sprint(size, frames)
	place, ok := h.places[key]
	if !ok {
		place, h.places[key] = len(h.samples), len(h.samples)
		h.samples = append(h.samples, evidence.Sample{Stack: &evidence.Stack{Frames: frames}, Size: size})
	}
	objects, bytes := unsample(c.objects, c.bytes, h.period)
	_, allocated := unsample(c.allocatedObjects, c.allocatedBytes, h.period)
	s := &h.samples[place]
	s.Count, s.Bytes, s.Freed = min(s.Count+objects, maxFigure), min(s.Bytes+bytes, maxFigure), min(s.Freed+allocated, maxFigure)
}

func (h *heapBuilder) profile(stated heapCounts, hasHeader bool) *Profile {
	p := &Profile{Kind: Heap, Period: h.period, Excerpt: !hasHeader || h.seen.objects < stated.objects}
	var shown, allocated int64
	for _, s := range h.samples {
		shown, allocated = shown+s.Bytes, allocated+s.Freed
		if s.Count > 0 {
			s.Freed = max(s.Freed-s.Bytes, 0)
			p.Samples = append(p.Samples, s)
		}
	}
	if hasHeader && h.seen.allocatedObjects >= stated.allocatedObjects {
		p.Allocated = allocated
	}
	// The missing objects are scaled as if all were of their mean size, which errs on the low side.
	if _, missing := unsample(stated.objects-h.seen.objects, stated.bytes-h.seen.bytes, h.period); missing > 0 {
		p.Total = shown + missing
	}
	return p
}

// unsample scales sampled objects up as the runtime and pprof do: an object of size s is sampled
// with probability 1 - exp(-s/period).
func unsample(objects, bytes, period int64) (int64, int64) {
	if objects <= 0 || bytes <= 0 {
		return 0, 0
	}
	if period <= 1 {
		return objects, bytes
	}
	scale := 1 / (1 - math.Exp(-float64(bytes)/float64(objects)/float64(period)))
	return int64(min(float64(objects)*scale, maxFigure)), int64(min(float64(bytes)*scale, maxFigure))
}
