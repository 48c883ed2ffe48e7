package read

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/caulk-dev/caulk/internal/read/cgroup"
	"github.com/caulk-dev/caulk/internal/read/page"
	"github.com/caulk-dev/caulk/internal/read/proc"
)

// isGap reports whether a line is blank, or marks lines that were left out.
func isGap(line string) bool { return strings.Trim(line, " \t.…-[]") == "" }

// textOf joins the lines from one index to another, as they end in the text.
func (d *document) textOf(from, to int) string {
	var text strings.Builder
	for i := from; i <= to; i++ {
		if !isGap(d.Lines[i]) {
			text.WriteString(d.Lines[i])
			if i < len(d.Lines)-1 || !d.Unended {
				text.WriteByte('\n')
			}
		}
	}
	return text.String()
}

// A block is neighbouring lines of one format and one reading.
type block struct {
	kind     lineKind
	from, to int
	// keys are what its lines name. One that comes again starts another block.
	keys map[digest]bool
}

// A lineKind is the format that a line shows itself to be of.
type lineKind uint8

const (
	// otherLine ends a block, and anyLine goes with whatever is around it.
	otherLine lineKind = iota
	anyLine
	statusLine
	smapsLine
	counterLine
	metricLine
)

const (
	// A block of minScrape metrics was not picked by hand, so up to maxNoise lines of something else
	// in it, such as curl's progress meter, do not end it.
	minScrape = 20
	maxNoise  = 3
)

// eachBlock calls visit for each block that has a line of some format. An empty key may repeat.
func (d *document) eachBlock(classify func(line string) (kind lineKind, key string), visit func(block)) {
	var b block
	end := func() {
		if b.kind > anyLine && !d.full() {
			visit(b)
		}
		b = block{}
	}
	for i := 0; i < len(d.Lines) && !d.full(); i++ {
		line := strings.TrimSpace(d.Lines[i])
		if line == page.Break {
			end()
			continue
		}
		if isGap(line) {
			continue
		}
		kind, key := classify(line)
		id := digestOfText(key)
		if kind == otherLine && b.kind == metricLine && len(b.keys) >= minScrape && i-b.to <= maxNoise {
			continue
		}
		if kind == otherLine || b.keys[id] || (kind > anyLine && b.kind > anyLine && kind != b.kind) {
			end()
		}
		if kind == otherLine {
			continue
		}
		if b.kind == otherLine {
			b.from, b.keys = i, map[digest]bool{}
		}
		if b.kind, b.to = max(b.kind, kind), i; key != "" {
			b.keys[id] = true
			d.series = max(d.series, len(b.keys))
		}
	}
	end()
}

// addBlock records what a reader made of a block.
func (d *document) addBlock(b block, p *part, err error) {
	switch {
	case errors.Is(err, errUnknown), err == nil && p == nil:
	case err != nil:
		d.warn(b.from, err.Error())
		d.Take(b.from, b.to)
	case p.Format != FormatUnused:
		d.addReading(p, b.from)
		d.take(b.from, b.to, p.Format.String())
	}
}

func (d *document) findProcessFiles() {
	d.eachBlock(classifyProcessLine, func(b block) {
		parse := parseStatus
		if b.kind == smapsLine {
			parse = parseSmaps
		}
		p, err := parse(d.textOf(b.from, b.to))
		d.addBlock(b, p, err)
	})
}

// processKey is a key of status, smaps or meminfo. The last is needed to tell it from smaps.
var processKey = regexp.MustCompile(`^(?:[A-Z][A-Za-z_()0-9]*|(?:non)?voluntary_ctxt_switches|untag_mask|x86_\w+)$`)

func classifyProcessLine(line string) (lineKind, string) {
	if _, ok := proc.MappingStart(line); ok {
		if strings.Contains(line, "[rollup]") {
			return smapsLine, "[rollup]"
		}
		return smapsLine, ""
	}
	key, value := proc.SplitField(line)
	switch key {
	case "Tgid", "VmRSS", "RssAnon", "RssFile", "RssShmem":
		return statusLine, key
	case "Name":
		return anyLine, key
	case "Rss", "Anonymous", "AnonHugePages", "LazyFree":
		return smapsLine, ""
	case "Groups", "x86_Thread_features", "x86_Thread_features_locked":
		return anyLine, ""
	}
	if value != "" && len(key) <= len("nonvoluntary_ctxt_switches") && processKey.MatchString(key) {
		return anyLine, ""
	}
	return otherLine, ""
}

func (d *document) findCounters() {
	d.eachBlock(classifyCounterLine, func(b block) {
		if b.kind == metricLine {
			// Half a line at the very end is the metrics' own, and tells that they were cut.
			if last := len(d.Lines) - 1; d.Unended && b.to == last-1 && strings.Contains(d.Lines[last], "_") &&
				!strings.Contains(strings.TrimSpace(d.Lines[last]), " ") {
				b.to = last
			}
			p, err := scanMetrics(d.textOf(b.from, b.to), true).part()
			d.addBlock(b, p, err)
			return
		}
		// /proc/vmstat is the machine's, and "file 3" alone may be anything.
		if b.keys[digestOfText("nr_free_pages")] || (len(b.keys) == 1 && !d.isStatLine(b.from)) {
			return
		}
		d.addBlock(b, parseCounters(d.textOf(b.from, b.to)), nil)
	})
}

// isStatLine reports whether a lone line is of memory.stat, by its key or by the command above it.
func (d *document) isStatLine(i int) bool {
	return strings.Contains(d.Lines[i], "_") || strings.Contains(d.Lines[i], "memory.") ||
		strings.Contains(d.Lines[max(d.above(i), 0)], "memory.stat")
}

// above returns the index of the nearest line above that has content, or -1. It looks past two fences
// and the blanks between them.
func (d *document) above(i int) int {
	const reach = 4
	for j := i - 1; j >= max(i-reach, 0); j-- {
		if d.Lines[j] != page.Break && strings.TrimSpace(d.Lines[j]) != "" {
			return j
		}
	}
	return -1
}

// isMetricName spares a million lines a regular expression.
func isMetricName(name string) bool {
	return name != "" && !isNumber(name) && !strings.ContainsFunc(name, func(r rune) bool {
		return r > unicode.MaxASCII || !inIdentifier(byte(r)) && r != '_' && r != ':'
	})
}

// isOnlyMetric reports whether a series has labels, or a name such as metrics have and memory.stat's keys do not.
func isOnlyMetric(sample sampleLine) bool {
	name := sample.name()
	last := strings.LastIndexByte(name, '_')
	return sample.isTelling() || last > 0 && strings.Contains(name[:last], "_") &&
		slices.Contains([]string{"total", "bytes", "seconds", "count", "entries", "depth"}, name[last+1:])
}

func classifyCounterLine(line string) (lineKind, string) {
	if strings.HasPrefix(line, "# TYPE ") || strings.HasPrefix(line, "# HELP ") || strings.HasPrefix(line, "# UNIT ") || line == "# EOF" {
		if words := strings.SplitN(line, " ", 4); len(words) == 4 {
			return metricLine, words[1] + " " + words[2]
		}
		return metricLine, ""
	}
	if last := line[len(line)-1]; (last < '0' || last > '9') && last != 'N' && last != 'f' && !strings.Contains(line, "#") {
		return otherLine, "" // It ends in no number, NaN or Inf.
	}
	key, _, isCounter := cgroup.SplitCounter(line)
	if isCounter && cgroup.IsKey(key) {
		return counterLine, key
	}
	sample, ok := splitSample(line)
	switch ok = ok && isMetricName(sample.name()); {
	case ok && isOnlyMetric(sample):
		return metricLine, sample.series
	case ok:
		return anyLine, sample.series
	case isCounter:
		return anyLine, key
	}
	return otherLine, ""
}

var (
	cgroupPath = regexp.MustCompile(`(?:^|[\s/"'\x60])(memory\.[a-z_.]*[a-z])`)
	// namedNumber is as grep prints a file of one line, or as people write it.
	namedNumber = regexp.MustCompile(`^(?:\S*/)?(memory\.[a-z_.]+)(?:\s*[:=]\s*|\s+)(\d+|max)$`)
	// printsFiles is a line after which files follow: cat, head's heading, or a name by itself.
	printsFiles = regexp.MustCompile(`\bcat\s[^|>]*$|^==> \S+ <==$|^\S+$`)
)

// findBareNumbers reads the cgroup files that hold one number, where the text names them.
func (d *document) findBareNumbers() {
	for i := 0; i < len(d.Lines) && !d.full(); i++ {
		line := strings.TrimSpace(d.Lines[i])
		if !strings.Contains(line, "memory.") {
			continue
		}
		if m := namedNumber.FindStringSubmatch(line); m != nil {
			d.addNumber(m[1], m[2], i, i)
		} else if len(line) <= maxCommand && printsFiles.MatchString(line) {
			d.addNumbersUnder(i, cgroupPath.FindAllStringSubmatch(line, -1))
		}
	}
}

// maxCommand is longer than any command that people type.
const maxCommand = 4096

// addNumbersUnder gives the numbers under a command to the files that it names, in turn.
func (d *document) addNumbersUnder(command int, files [][]string) {
	next := command + 1
	for next < len(d.Lines) && d.above(next+1) == command {
		next++
	}
	for i, file := range files {
		line := next + i
		if line >= len(d.Lines) {
			return
		}
		if _, ok := cgroup.Number(d.Lines[line]); !ok {
			return
		}
		d.addNumber(file[1], d.Lines[line], command, line)
	}
}

func (d *document) addNumber(file, number string, from, to int) {
	kind := cgroup.Named(file)
	if figures, err := kind.Parse(number); err == nil && !figures.Empty() {
		d.addReading(figuresPart(cgroupFormats[kind], figures), from)
		d.list(from, to, strings.Clone(file))
		d.Take(to, to)
	}
}
