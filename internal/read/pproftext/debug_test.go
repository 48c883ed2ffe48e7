package pproftext

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/evidence"
)

const (
	countRecord = "70 @ 0x42c94a 0x459d31\n# labels: {\"controller\":\"a\"}\n" +
		"#\t0x140e66d\tmain.(*T[...]).receive+0x7d\t/my src/a.go:332\n\n"
	heapText = "heap profile: 3: 3145728 [7: 7340032] @ heap/1048576\n" +
		"2: 2097152 [5: 5242880] @ 0x1 0x2\n#\t0x1\tmain.a+0x1\t/a.go:1\n\n" +
		"1: 1048576 [2: 2097152] @ 0x3 0x2\n#\t0x3\tmain.b+0x1\t/a.go:2\n\n"
	footerText = "# runtime.MemStats\n# Alloc = 100\n# TotalAlloc = 900\n# Sys = 1000\n# HeapAlloc = 100\n# HeapIdle = 500\n" +
		"# HeapInuse = 130\n# HeapReleased = 200\n# HeapObjects = 7\n# Stack = 30 / 40\n# MSpan = 1 / 2\n# MCache = 1 / 3\n" +
		"# BuckHashSys = 4\n# GCSys = 5\n# OtherSys = 6\n# PauseNs = [1 2\n3 4]\n# NextGC = 200\n# LastGC = 1700000000000000000\n"
)

func TestGoroutinesCutShortKeepTheirTotal(t *testing.T) {
	p := only(t, "goroutine profile: total 100\n"+countRecord+"20 @ 0x42c94a 0x42")
	equal(t, p.What, "part of a goroutine profile (70 of 100 goroutines)")
	equal(t, p.Profile.Total, 100)
	equal(t, p.Profile.Samples, []evidence.Sample{{Count: 70, Stack: &evidence.Stack{
		Frames: []evidence.Frame{{Function: "main.(*T[...]).receive", File: "/my src/a.go", Line: 332}},
	}}})
}

func TestTheHeaderSaysWhatRecordsCount(t *testing.T) {
	for text, want := range map[string]string{
		"goroutine profile: total 70\n" + countRecord:                    "goroutine profile (70 goroutines)",
		"goroutineleak profile: total 70\n" + countRecord:                "goroutineleak profile (70 goroutines)",
		"goroutine profile: total 71\n" + countRecord + "1 @ 0x496da1\n": "goroutine profile (70 goroutines)",
		"goroutineleak profile: total 0\n":                               "goroutineleak profile (0 goroutines)",
		strings.ReplaceAll(countRecord, "#", ""):                         "part of a goroutine profile (70 goroutines)",
	} {
		p := only(t, text)
		equal(t, p.What, want)
		equal(t, p.Profile.Kind == Leaked, strings.Contains(text, "leak"))
	}
	equal(t, find("threadcreate profile: total 70\n"+countRecord), nil)
	equal(t, len(find("Before:\n"+countRecord+"After:\n"+countRecord)), 2)
}

func TestAHeapCutShortEstimatesItsTotal(t *testing.T) {
	whole := only(t, heapText).Profile
	start, _, _ := strings.Cut(heapText, "1: 1048576")
	cut := only(t, start+"...\n"+footerText).Profile
	if whole.Excerpt || whole.Total != 0 || !cut.Excerpt || cut.Allocated != 0 || cut.Figures.Empty() {
		t.Errorf("whole: %+v\ncut: %+v", whole, cut)
	}
	equal(t, cut.Total, whole.Samples[0].Bytes+whole.Samples[1].Bytes)
}

func TestTheFooterGivesFigures(t *testing.T) {
	p := only(t, heapText+footerText).Profile
	for figure, want := range map[evidence.Figure]float64{
		evidence.HeapObjects: 100, evidence.HeapUnused: 30, evidence.HeapFree: 300, evidence.HeapReleased: 200,
		evidence.HeapGoal: 200, evidence.HeapAllocated: 900, evidence.Stacks: 40, evidence.RuntimeMetadata: 20,
		evidence.RuntimeMapped: 1000, evidence.LastGC: 1.7e9,
	} {
		got, _ := p.Figures.Get(figure)
		equal(t, got, want)
	}
}

func examples() []string {
	return []string{
		header + bytesRows, peekText, "Type: inuse_space\n" + tracesText, heapText + footerText,
		"goroutine profile: total 70\n" + countRecord,
	}
}

func TestLostSpacingAndSurroundingsChangeNothing(t *testing.T) {
	alignment := regexp.MustCompile(`\t|  +`)
	rapid.Check(t, func(r *rapid.T) {
		var text string
		var want []string
		for _, example := range rapid.SliceOfN(rapid.SampledFrom(examples()), 1, 4).Draw(r, "examples") {
			text += rapid.SampledFrom([]string{"```", "See below.", "NAME CPU MEMORY", "3 pods are at 90% now"}).Draw(r, "before") + "\n$ go tool pprof x\n"
			gap, end := rapid.SampledFrom([]string{" ", "\t", "    "}).Draw(r, "gap"), rapid.SampledFrom([]string{"\n", "\n\n"}).Draw(r, "end")
			for line := range strings.Lines(example) {
				text += alignment.ReplaceAllString(strings.TrimSpace(line), gap) + end
			}
			want = append(want, find(example)[0].What)
		}
		var got []string
		for _, p := range find(text) {
			got = append(got, p.What)
		}
		if strings.Join(got, "; ") != strings.Join(want, "; ") {
			r.Fatalf("got %q, want %q, from:\n%s", got, want, text)
		}
	})
}

func FuzzFind(f *testing.F) {
	f.Add("Total: 80MB\nROUTINE ==== main.keep in /src/main.go\n  60MB  70MB (flat, cum) 87.50% of Total\n  .  .  7:func keep() {\n  60MB  70MB  8:\tadd()\n")
	for _, seed := range append(examples(), "go tool pprof -base=a -focus x b\n(pprof) sample_index=1\nTotal: 1.0 MB\n"+countRows) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines, last := strings.Split(text, "\n"), -1
		for _, p := range Find(lines) {
			if p.From <= last || p.To < p.From || p.To >= len(lines) || (p.Table == nil) == (p.Profile == nil) {
				t.Fatalf("after line %d of %d: %+v", last, len(lines), p)
			}
			last = p.To
			if p.Table != nil {
				if !(p.Table.Total >= 0) {
					t.Fatalf("total %v", p.Table.Total)
				}
				continue
			}
			for _, s := range p.Profile.Samples {
				if s.Count <= 0 || s.Bytes < 0 || s.Freed < 0 || len(s.Stack.Frames) == 0 {
					t.Fatalf("sample %+v", s)
				}
			}
		}
	})
}
