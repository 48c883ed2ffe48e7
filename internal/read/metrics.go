package read

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/cgroup"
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

var errTooManySeries = limitError("holds more than the limit of 1,000,000 series of metrics; give its first 500,000 lines " +
	"with its go_* and process_* lines")

// A scrape is metrics text, cut down to what Prometheus's strict parser accepts.
type scrape struct {
	samples []sampleLine
	// compound holds the names that a TYPE line calls a histogram or a summary.
	compound map[string]bool
	// counters says, of the names that a TYPE line calls a counter or a gauge, whether they are the first.
	counters map[string]bool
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
	series, value string
	time          time.Time
}

func (s sampleLine) name() string {
	name, _, _ := strings.Cut(s.series, "{")
	return strings.TrimSpace(name)
}

// parseMetrics reads a text that is all in the Prometheus or OpenMetrics text format. Several scrapes
// with timestamps are left to be read as a series.
func parseMetrics(text string) (*part, error) {
	s := scanMetrics(text, false)
	if len(s.samples) > maxSeries {
		return nil, errTooManySeries
	}
	if !s.isMetrics() || (s.repeated && !s.time().IsZero()) {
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
	if s.cut {
		p.doubts = append(p.doubts, "the last line has no end and may be cut short, so its metric was not used")
	}
	if s.repeated {
		p.doubts = append(p.doubts, "series appear more than once, and only their last values were used; "+
			"save each scrape in a file of its own")
	}
	if skipped := s.skipped + rejected; skipped > 0 {
		p.doubts = append(p.doubts, fmt.Sprintf("skipped lines that are not metrics: %d", skipped))
	}
	return p, nil
}

// programPart reads the metrics that a program gives of itself.
func (s *scrape) programPart(series seriesByName) *part {
	p := &part{Summary: Summary{Format: FormatProcessMetrics}, time: s.time(), families: summarise(series, s.compound, s.counters)}
	if slices.ContainsFunc(p.families, func(f evidence.Family) bool { return !strings.HasPrefix(f.Name, "process_") }) {
		p.Format = FormatMetrics
	}
	if own := figures(series); own.several {
		p.doubts = append(p.doubts, "the metrics are of several processes, so their memory figures were not used; "+
			"save one process's /metrics")
	} else {
		p.Figures, p.goVersion = own.Figures, goVersion(series)
		if own.standIn {
			p.doubts = append(p.doubts, "go_memstats_heap_inuse_bytes stands in for the live heap, which is smaller; give the whole of /metrics")
		}
	}
	return p
}

// scanMetrics stops at the first line of something else, unless it is told to skip such lines.
func scanMetrics(text string, skip bool) *scrape {
	s := &scrape{compound: map[string]bool{}, counters: map[string]bool{}}
	places := map[string]int{}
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
			s.comment(strings.Fields(line[:min(len(line), sniffSize)]))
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
		if i, seen := places[sample.series]; seen {
			s.samples[i], s.repeated = sample, true
			continue
		}
		places[sample.series] = len(s.samples)
		s.samples = append(s.samples, sample)
	}
	return s
}

func (s *scrape) comment(words []string) {
	if len(words) < 4 || (words[1] != "TYPE" && words[1] != "HELP") {
		return
	}
	s.declared = true
	if words[1] == "TYPE" && (words[3] == "summary" || strings.HasSuffix(words[3], "histogram")) {
		s.compound[words[2]] = true
	}
	if words[1] == "TYPE" && (words[3] == "counter" || words[3] == "gauge") {
		s.counters[words[2]] = words[3] == "counter"
	}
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

var metricsOnly = regexp.MustCompile(`^(go|process|container_memory|container_spec)_|\{.*="`)

// isMetrics tells metrics from other lists of names and numbers, such as memory.stat.
func (s *scrape) isMetrics() bool {
	return !s.mixed && (s.declared ||
		slices.ContainsFunc(s.samples, func(sample sampleLine) bool { return metricsOnly.MatchString(sample.series) }))
}

// time returns the latest timestamp, if most samples have one. A few are those of an exporter that
// relays older readings.
func (s *scrape) time() time.Time {
	var latest time.Time
	stamped := 0
	for _, sample := range s.samples {
		if !sample.time.IsZero() {
			stamped++
		}
		if sample.time.After(latest) {
			latest = sample.time
		}
	}
	if 2*stamped <= len(s.samples) {
		return time.Time{}
	}
	return latest
}

// splitSample splits a line into its series, value and timestamp, and drops an exemplar.
func splitSample(line string) (sampleLine, bool) {
	end := seriesEnd(line)
	rest, _, _ := strings.Cut(line[end:], "#")
	if len(rest) > sniffSize || end > maxSampleLine {
		return sampleLine{}, false
	}
	numbers := strings.Fields(rest)
	if len(numbers) == 0 || len(numbers) > 2 {
		return sampleLine{}, false
	}
	if _, err := strconv.ParseFloat(numbers[0], 64); err != nil {
		return sampleLine{}, false
	}
	sample := sampleLine{series: line[:end], value: numbers[0]}
	if len(numbers) == 2 {
		stamp, err := strconv.ParseFloat(numbers[1], 64)
		if err != nil {
			return sampleLine{}, false
		}
		if stamp < firstMillisecondStamp {
			stamp *= 1000
		}
		if stamp > 0 && stamp < 1000*firstMillisecondStamp {
			sample.time = time.UnixMilli(int64(math.Round(stamp))).UTC()
		}
	}
	return sample, true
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
