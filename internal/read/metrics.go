package read

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/cgroup"
	"github.com/caulk-dev/caulk/internal/read/saved"
)

// firstMillisecondStamp tells Prometheus's milliseconds from OpenMetrics's seconds: it is in 1973
// as the one and in the year 5138 as the other.
const firstMillisecondStamp = 1e11

const (
	// maxSeries bounds a scrape. A program with this many has a leak that a part of them shows.
	maxSeries = 1_000_000
	// maxSampleLine is several times the longest line of cAdvisor's, which has a container's labels.
	maxSampleLine = 64 << 10
)

var errTooManySeries = saved.Limit("holds more than the limit of 1,000,000 series of metrics; give its first 500,000 lines " +
	"with its go_* and process_* lines")

// A scrape is metrics text, cut down to what Prometheus's strict parser accepts.
type scrape struct {
	samples []sampleLine
	// types has what the TYPE lines say of each name.
	types map[string]string
	// declared is set if there is a TYPE or HELP line.
	declared bool
	// cut is set if the text ends in the middle of a line.
	cut bool
	// repeated is set if a series has several samples. Only the last is kept.
	repeated bool
	// mixed is set if the scan stopped at a line of something else.
	mixed   bool
	skipped int
}

// A sampleLine is one line of metrics.
type sampleLine struct {
	// series is the name with its labels.
	series string
	point
}

func (s sampleLine) name() string {
	name, _, _ := strings.Cut(s.series, "{")
	return strings.TrimSpace(name)
}

// parseMetrics reads a text that is all in the Prometheus or OpenMetrics text format. Several scrapes
// with timestamps are left to be read as a series.
func parseMetrics(d *document) (*part, error) {
	s := scanMetrics(d.text, false)
	if len(s.samples) > maxSeries {
		return nil, errTooManySeries
	}
	// Other lists of names and numbers, such as memory.stat, have neither comments nor telling series.
	if s.mixed || !s.declared && !slices.ContainsFunc(s.samples, sampleLine.isTelling) || s.repeated && !s.time().IsZero() {
		return nil, errUnknown
	}
	return s.part()
}

func (s *scrape) part() (*part, error) {
	series, rejected := parseSeries(s.samples)
	if len(series) == 0 {
		return nil, errUnknown
	}

	var p *part
	if isCAdvisor(series) {
		p = cadvisorPart(series)
	} else {
		p = s.programPart(series)
	}
	p.doubtIf(s.cut, "the last line has no end and may be cut short, so its metric was not used")
	p.doubtIf(s.repeated, "series appear more than once, and only their last values were used; save each scrape in a file of its own")
	p.doubtIf(s.skipped+rejected > 0, fmt.Sprintf("skipped lines that are not metrics: %d", s.skipped+rejected))
	return p, nil
}

// programPart reads the metrics that a program gives of itself.
func (s *scrape) programPart(series seriesByName) *part {
	p := &part{Summary: Summary{Format: FormatProcessMetrics}, time: s.time(), families: summarise(series, s.types)}
	if slices.ContainsFunc(p.families, func(f evidence.Family) bool { return !strings.HasPrefix(f.Name, "process_") }) {
		p.Format = FormatMetrics
	}
	own, standIn, several := figures(series)
	if !several {
		p.Figures, p.goVersion = own, goVersion(series)
		p.doubtIf(standIn, "go_memstats_heap_inuse_bytes stands in for the live heap, which is smaller; give the whole of /metrics")
	}
	return p.doubtIf(several, "the metrics are of several processes, so their memory figures were not used; save one process's /metrics")
}

// scanMetrics stops at the first line of something else, unless it is told to skip such lines.
func scanMetrics(text string, skip bool) *scrape {
	s := &scrape{types: map[string]string{}}
	places := map[digest]int32{}
	for raw := range strings.Lines(text) {
		if len(s.samples) > maxSeries {
			break
		}
		line := strings.TrimSpace(raw)
		if line == "" {
			continue
		}
		if line[0] == '#' {
			// A shell's prompt looks like a comment.
			if s.mixed = !skip && strings.HasPrefix(line, "# cat "); s.mixed {
				break
			}
			if words := strings.Fields(line[:min(len(line), sniffSize)]); len(words) >= 4 && (words[1] == "TYPE" || words[1] == "HELP") {
				if s.declared = true; words[1] == "TYPE" {
					s.types[words[2]] = words[3]
				}
			}
			continue
		}
		sample, ok := splitSample(line)
		// A server ends every line, and half a number reads as a wrong one. Lines with no comments
		// were picked by hand, and an editor need not end the last.
		if !strings.HasSuffix(raw, "\n") && (s.declared || !ok) {
			s.dropCutMetric(sampleLine{series: line[:seriesEnd(line)]}.name())
			break
		}
		if !ok && skip {
			s.skipped++
			continue
		}
		if s.mixed = !ok || cgroup.IsKey(sample.series); s.mixed {
			break
		}
		key := digestOfText(sample.series)
		if i, seen := places[key]; seen {
			s.samples[i], s.repeated = sample, true
			continue
		}
		places[key] = int32(len(s.samples))
		s.samples = append(s.samples, sample)
	}
	return s
}

// dropCutMetric drops the last metric if the cut line may belong to it, since a sum over some of
// its series would be wrong.
func (s *scrape) dropCutMetric(nameStart string) {
	s.cut = true
	if len(s.samples) == 0 {
		return
	}
	if last := s.samples[len(s.samples)-1].name(); strings.HasPrefix(last, nameStart) {
		s.samples = slices.DeleteFunc(s.samples, func(sample sampleLine) bool { return sample.name() == last })
	}
}

// isTelling reports whether a series has labels, or a name that only metrics have.
func (s sampleLine) isTelling() bool {
	return strings.Contains(s.series, `="`) || slices.ContainsFunc([]string{"go_", "process_", "container_memory_", "container_spec_"},
		func(prefix string) bool { return strings.HasPrefix(s.series, prefix) })
}

// time returns the latest timestamp, if most samples have one. A few are those of an exporter that
// relays older readings.
func (s *scrape) time() time.Time {
	var latest point
	stamped := 0
	for _, sample := range s.samples {
		if sample.milliseconds > 0 {
			stamped, latest.milliseconds = stamped+1, max(latest.milliseconds, sample.milliseconds)
		}
	}
	if 2*stamped <= len(s.samples) {
		return time.Time{}
	}
	return latest.time()
}

// splitSample splits a line into its series, value and timestamp, and drops an exemplar.
func splitSample(line string) (sample sampleLine, ok bool) {
	end := seriesEnd(line)
	rest, _, _ := strings.Cut(line[end:], "#")
	if len(rest) > sniffSize || end > maxSampleLine {
		return sample, false
	}
	var numbers [2]float64
	n := 0
	for word := range strings.FieldsSeq(rest) {
		number, err := strconv.ParseFloat(word, 64)
		if err != nil || n == len(numbers) {
			return sample, false
		}
		numbers[n], n = number, n+1
	}
	sample.series, sample.value = line[:end], numbers[0]
	if numbers[1] < firstMillisecondStamp {
		numbers[1] *= 1000
	}
	if stamp := numbers[1]; stamp > 0 && stamp < 1000*firstMillisecondStamp {
		sample.milliseconds = int64(math.Round(stamp))
	}
	return sample, n > 0
}

// seriesEnd returns where a line's name and labels end.
func seriesEnd(line string) int {
	start := strings.IndexAny(line, "{ \t")
	if start < 0 {
		return len(line)
	}
	if !strings.HasPrefix(strings.TrimLeft(line[start:], " \t"), "{") {
		return start
	}
	quoted := false
	for i := start; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == '}' && !quoted:
			return i + 1
		}
	}
	return len(line)
}
