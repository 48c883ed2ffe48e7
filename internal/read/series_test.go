package read

import (
	"maps"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

func parseOne(series string) (name string, labels map[string]string, ok bool) {
	found, _ := parseSeries([]sampleLine{{series: series}})
	for name, metrics := range found {
		return name, maps.Collect(metrics[0].labels()), true
	}
	return "", nil, false
}

func TestWhatIsNoSeriesIsRejected(t *testing.T) {
	for _, series := range []string{
		``, `{}`, `{a="b"}`, `1a`, `a.b`, `a{b}`, `a{b=c}`, `a{b='c'}`, `a{b="c"`, `a{b="c}`, `a{b="c" d="e"}`, `a{,}`, `a{b="c"}d`,
		`a{b="c",b="d"}`, `a{__name__="b"}`, `a{b="\q"}`, `a{b="\xff"}`, `{"a","b"}`, `a{""="b"}`,
	} {
		if name, labels, ok := parseOne(series); ok {
			t.Errorf("%s was read as %s%v", series, name, labels)
		}
	}
}

// FuzzSeries checks that a series which Prometheus's parser reads, and writes again, is read alike.
func FuzzSeries(f *testing.F) {
	for _, seed := range []string{`a:b_1`, `a{}`, `a { z = "1" , b="\\\n\"é	}," , }`, `{"a.b","c.d"="e"}`, `{c="e","a b"}`} {
		if _, _, ok := parseOne(seed); !ok {
			f.Errorf("%s was rejected", seed)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, series string) {
		name, labels, ok := parseOne(series)
		if !utf8.ValidString(series) || strings.Contains(series, "\n") {
			return
		}
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(strings.NewReader(series + " 1\n"))
		if err != nil {
			return
		}
		for wantName, family := range families {
			want := map[string]string{}
			for _, l := range family.GetMetric()[0].GetLabel() {
				want[l.GetName()] = l.GetValue()
			}
			if !ok { // That parser takes some oddities which no exporter writes.
				var text strings.Builder
				_, _ = expfmt.MetricFamilyToText(&text, family)
				_, line, _ := strings.Cut(text.String(), "\n")
				name, labels, _ = parseOne(line[:seriesEnd(line)])
			}
			if name != wantName || !maps.Equal(labels, want) {
				t.Errorf("got %s%q; want %s%q", name, labels, wantName, want)
			}
		}
	})
}
