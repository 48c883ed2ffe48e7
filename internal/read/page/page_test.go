package page_test

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/caulk-dev/caulk/internal/read/page"
)

func wanted(text string) bool { return strings.Contains(text, "heap") }

func TestWrappingGoesAndTheLinesOwnIndentationStays(t *testing.T) {
	for text, want := range map[string][]string{
		"> >   a: b":                                       {"  a: b"},
		"- ```yaml\n  a:\n    b: c\n  ```\n  d":            {page.Break, "a:", "  b: c", page.Break, "  d"},
		"```rss 5\ncache 6```":                             {page.Break, "rss 5", "cache 6", page.Break},
		"`rss 5`\n`a` or `b`":                              {"rss 5", "`a` or `b`"},
		"2026-03-01T12:00:00Z \t/a.go:1":                   {"\t/a.go:1"},
		"Mar  1 12:00:00 n kernel: [ 5.000001] a#012#011b": {"a", "\tb"},
		`{"level":3,"log":"a\u001b\n\tb\n"}`:               {"a", "\tb"},
		`{"kind":"Pod"}`:                                   {`{"kind":"Pod"}`},
		`{"msg":"stats","heap":5}`:                         {`{"msg":"stats","heap":5}`},
		"4-&gt;4":                                          {"4->4"},
		"  5MB 50% |   main.f":                             {"  5MB 50% |   main.f"},
	} {
		if p, err := page.New(text, wanted, nil); err != nil || !slices.Equal(p.Lines, want) {
			t.Errorf("%q gives %q, %v; want %q", text, p.Lines, err, want)
		}
	}
}

func TestATimeIsThatOfThePrefixOrOfTheDateJustAbove(t *testing.T) {
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Time{
		"2026-03-01T13:00:00+0100 x":                           noon,
		`{"time":"2026-03-01T12:00:00Z","log":"x"}`:            noon,
		"Sun Mar  1 12:00:00 UTC 2026\n$ cat memory.stat\nx":   noon,
		"2026-03-01T12:00:00+00:00\nx":                         noon,
		"Sun Mar  1 12:00:00 UTC 2026\nA day later it was:\nx": {},
		"Mar  1 12:00:00 node web[1]: x":                       {},
	} {
		if p, _ := page.New(text, wanted, nil); !p.Date(len(p.Lines) - 1)[0].Equal(want) {
			t.Errorf("%q is of %v, want %v", text, p.Date(len(p.Lines)-1), want)
		}
	}
}

func FuzzNew(f *testing.F) {
	f.Add("> ```go\n> I0301 12:00:00.1 1 a.go:1] a#012b\n" + `{"body":"a\r\n&gt;","comments":[{"body":"<pre>b</pre>"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := page.New(text, wanted, nil)
		if err != nil {
			t.Fatal(err)
		}
		control := func(r rune) bool { return unicode.IsControl(r) && r != '\t' && r != '\n' }
		for i, line := range p.Lines {
			if n := p.Number(i); n < p.Number(max(i-1, 0)) || n < 1 || n > 1+strings.Count(text, "\n") {
				t.Errorf("line %d has the number %d", i, n)
			}
			if strings.Contains(line, "\n") || strings.ContainsFunc(line, control) && !strings.ContainsFunc(text, control) {
				t.Errorf("line %d is %q", i, line)
			}
			p.Date(i)
		}
	})
}
