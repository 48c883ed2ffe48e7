package read

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// labelEnd follows each name and value. It is in no valid UTF-8.
const labelEnd = "\xff"

// seriesByName holds the series of a scrape by the name on their lines, so a histogram is under
// three names.
type seriesByName map[string][]metric

// A metric is one series.
type metric struct {
	// packed holds the labels, sorted by name.
	packed string
	point
}

// A point is a value with its timestamp, or 0.
type point struct {
	value        float64
	milliseconds int64
}

func (p point) time() time.Time { return time.UnixMilli(p.milliseconds).UTC() }

// labels yields names and values.
func (m metric) labels() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for rest := m.packed; rest != ""; {
			var name, value string
			name, rest, _ = strings.Cut(rest, labelEnd)
			value, rest, _ = strings.Cut(rest, labelEnd)
			if !yield(name, value) {
				return
			}
		}
	}
}

func label(m metric, name string) string {
	for key, value := range m.labels() {
		if key == name {
			return value
		}
	}
	return ""
}

// parseSeries parses names, labels and values. Prometheus's own parser would bring the runtime of
// protocol buffers with it, a tenth of what caulk compiles, so it serves only as the tests' oracle.
func parseSeries(samples []sampleLine) (series seriesByName, rejected int) {
	series = seriesByName{}
	// names has copies, since a piece of the text would keep all of it in memory.
	names := map[string]string{}
	var parser seriesParser
	for _, s := range samples {
		name, ok := parser.parse(s.series)
		if !ok {
			rejected++
			continue
		}
		kept, known := names[name]
		if !known {
			kept = strings.Clone(name)
			names[kept] = kept
		}
		series[kept] = append(series[kept], metric{parser.packed(), s.point})
	}
	return series, rejected
}

// A seriesParser reads name{label="value",...}. A name that has other characters than the usual ones is
// quoted, and a metric's then stands among its labels.
type seriesParser struct {
	rest   string
	labels [][2]string
	buffer []byte
}

func (p *seriesParser) parse(series string) (name string, ok bool) {
	p.rest, p.labels = series, p.labels[:0]
	name, _ = p.name()
	if p.take('{') {
		for closed := p.take('}'); !closed; {
			word, ok := p.name()
			if p.take('=') {
				value, isValue := p.quoted()
				ok, p.labels = ok && isValue && word != "__name__", append(p.labels, [2]string{word, value})
			} else {
				ok, name = ok && name == "", word
			}
			more := p.take(',')
			if closed = p.take('}'); !ok || !more && !closed {
				return "", false
			}
		}
	}
	slices.SortFunc(p.labels, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
	distinct := slices.CompactFunc(p.labels, func(a, b [2]string) bool { return a[0] == b[0] })
	return name, name != "" && p.rest == "" && len(distinct) == len(p.labels)
}

func (p *seriesParser) packed() string {
	p.buffer = p.buffer[:0]
	for _, l := range p.labels {
		p.buffer = append(append(append(append(p.buffer, l[0]...), labelEnd...), l[1]...), labelEnd...)
	}
	return string(p.buffer)
}

// take skips a mark and the blanks around it, if it comes next.
func (p *seriesParser) take(mark byte) bool {
	if p.rest = strings.TrimLeft(p.rest, " \t"); p.rest == "" || p.rest[0] != mark {
		return false
	}
	p.rest = strings.TrimLeft(p.rest[1:], " \t")
	return true
}

func (p *seriesParser) name() (name string, ok bool) {
	if strings.HasPrefix(p.rest, `"`) {
		name, ok = p.quoted()
		return name, ok && name != ""
	}
	end := 0
	for ; end < len(p.rest); end++ {
		if c := p.rest[end]; c != '_' && c != ':' && (c|0x20 < 'a' || c|0x20 > 'z') && (end == 0 || c < '0' || c > '9') {
			break
		}
	}
	name, p.rest = p.rest[:end], p.rest[end:]
	return name, name != ""
}

func (p *seriesParser) quoted() (text string, ok bool) {
	literal, err := strconv.QuotedPrefix(p.rest)
	if err != nil || literal[0] != '"' {
		return "", false
	}
	text, err = strconv.Unquote(literal)
	p.rest = p.rest[len(literal):]
	return text, err == nil && utf8.ValidString(text)
}
