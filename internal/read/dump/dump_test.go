package dump

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/evidence"
)

const (
	mainEntry = "goroutine 1 [select]:\nmain.main()\n\t/src/main.go:9 +0x1d\n\n"
	stack     = "main.(*T[...]).send(0xc000012345, {0x1?, 0x2})\n\t/my src/a.go:12 +0x1d\nmain.run(...)\n\tC:/src/b.go:3\n" +
		"created by main.start in goroutine 1\n\t/src/c.go:4 +0x25\n\n"
)

func find(text string) []Piece { return Find(strings.Split(text, "\n"), len(text)) }

func entry(id int, state string) string {
	return fmt.Sprintf("goroutine %d [%s]:\n%s", id, state, stack)
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func sample(count int64, wait *evidence.Wait) []evidence.Sample {
	return []evidence.Sample{{Count: count, Wait: wait, Stack: &evidence.Stack{Frames: []evidence.Frame{
		{Function: "main.(*T[...]).send", File: "/my src/a.go", Line: 12}, {Function: "main.run", File: "C:/src/b.go", Line: 3},
	}}}}
}

func names(pieces []Piece) string {
	var names []string
	for _, p := range pieces {
		names = append(names, fmt.Sprintf("%d-%d %s", p.From, p.To, p.What))
	}
	return strings.Join(names, "; ")
}

func TestEveryFormOfHeaderIsRead(t *testing.T) {
	for header, want := range map[string]*evidence.Wait{
		"[running]:":                                            nil,
		"[chan send (nil chan)]":                                {Reason: "chan send (nil chan)"},
		"[select, 15 minutes, locked to thread]:":               {Reason: "select", Minutes: 15},
		"gp=0xc000007a40 m=3 mp=0xc1 [syscall, 2 minutes]:":     {Reason: "syscall", Minutes: 2},
		`[sleep] {controller: foo, note: "[a], 9 minutes"}:`:    {Reason: "sleep"},
		`[sleep labels:{"a": "leaked", "b": "x, 9 minutes]"}]:`: {Reason: "sleep"},
		"[chan send (leaked) (scan)]:":                          {Reason: "chan send"},
	} {
		p := find("goroutine 7 " + header + "\n" + stack)[0]
		equal(t, p.Samples, sample(1, want))
		equal(t, len(p.Leaked) == 1, strings.Contains(header, "(leaked)"))
	}
}

func TestEqualStacksMergeWithTheLongestWait(t *testing.T) {
	p := find(entry(2, "runnable") + entry(3, "select, 9 minutes") + entry(4, "select, 2 minutes"))[0]
	equal(t, p.Samples, sample(3, &evidence.Wait{Reason: "select", Minutes: 9}))
}

func TestDumpsAreToldApartAndFromExcerpts(t *testing.T) {
	whole := mainEntry + entry(2, "select")
	for name, c := range map[string]struct{ text, want string }{
		"among prose":     {"Look:\n```\n" + whole + "```\nmain.f() is slow", "2-12 goroutine dump (2 goroutines)"},
		"a log line":      {mainEntry + "I0102 reconciled\n" + entry(2, "select"), "0-11 goroutine dump (2 goroutines)"},
		"twice":           {whole + whole, "0-10 goroutine dump (2 goroutines); 12-22 goroutine dump (2 goroutines)"},
		"a new writer":    {whole + entry(9, "running") + whole, "0-10 goroutine dump (2 goroutines); 12-30 goroutine dump (3 goroutines)"},
		"two fences":      {entry(2, "select") + "```\n```\n" + entry(3, "select"), "0-6 part of a goroutine dump (1 goroutine); 10-16 part of a goroutine dump (1 goroutine)"},
		"two panics":      {entry(2, "running") + "panic: x\n" + entry(3, "running"), "0-6 part of a goroutine dump (1 goroutine); 9-15 part of a goroutine dump (1 goroutine)"},
		"lines left out":  {mainEntry + "...\n" + entry(2, "select"), "0-11 part of a goroutine dump (2 goroutines)"},
		"cut short":       {whole[:len(whole)-60], "0-7 part of a goroutine dump (2 goroutines)"},
		"frames elided":   {strings.Replace(whole, "main.run", "...12 frames elided...\nmain.run", 1), "0-11 goroutine dump (2 goroutines)"},
		"only a sentence": {"goroutine 5 [select] is stuck\ngoroutine 6 waits [a lot]\nmain.f()", ""},
	} {
		t.Run(name, func(t *testing.T) { equal(t, names(find(c.text)), c.want) })
	}
}

func TestTheCreatorStandsInForAMissingStack(t *testing.T) {
	p := find("goroutine 7 [running]:\n\tgoroutine running on other thread; stack unavailable\ncreated by main.start\n\t/src/c.go:4 +0x25")[0]
	equal(t, p.Samples[0].Stack.Frames, []evidence.Frame{{Function: "main.start", File: "/src/c.go", Line: 4}})
}

func TestPathsTellTheGoVersion(t *testing.T) {
	for root, want := range map[string]string{
		"/go/pkg/mod/golang.org/toolchain@v0.0.1-go1.22.12.linux-amd64": "go1.22.12",
		"/home/a/sdk/go1.21.0":                   "go1.21.0",
		"/opt/hostedtoolcache/go/1.21.5/x64":     "go1.21.5",
		"/opt/homebrew/Cellar/go/1.23.4/libexec": "go1.23.4",
		"/usr/lib/go-1.22":                       "",
		"/usr/local/go":                          "",
		"/opt/mongo/1.2.3":                       "",
	} {
		equal(t, find("goroutine 1 [sleep]:\ntime.Sleep(0x1)\n\t" + root + "/src/time/sleep.go:1 +0x1")[0].GoVersion, want)
	}
}

func TestLostSpacingChangesNoStack(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		count := rapid.IntRange(1, 20).Draw(r, "count")
		var text string
		for id := range count {
			indent := rapid.SampledFrom([]string{"\n", "\n    ", "\n\n\t", " "}).Draw(r, "indent")
			text += strings.ReplaceAll(strings.TrimSpace(entry(id+2, "select")), "\n\t", indent) + rapid.SampledFrom([]string{"\n", "\n\n"}).Draw(r, "end")
		}
		if got := find(text); len(got) != 1 || !cmp.Equal(got[0].Samples, sample(int64(count), &evidence.Wait{Reason: "select"})) {
			r.Fatalf("got %+v from:\n%s", got, text)
		}
	})
}

func FuzzFind(f *testing.F) {
	f.Add(mainEntry + entry(2, "chan send (leaked), 3 minutes") + "...\n" + entry(3, "running") + mainEntry)
	f.Add("runtime: out of memory: cannot allocate 8-byte block (4 in use)\nfatal error: out of memory\n" + entry(3, "running") + "runtime.mallocgc(0x8, 0x0)\n")
	f.Add("SIGQUIT: quit\ngoroutine 4 gp=0x1 m=nil [sleep] {a: b}:\npanic({0x1})\n\t/sdk/go1.21.0/src/runtime/panic.go:1 +0x1 fp=0x1\nmain.f.gowrap1()\n")
	f.Fuzz(func(t *testing.T, text string) {
		lines, last := strings.Split(text, "\n"), -1
		for _, c := range FindCrashes(lines, len(lines)) {
			if c.Origin.Line >= len(lines) || c.Request < 0 {
				t.Fatalf("crash %+v", c)
			}
		}
		for _, p := range Find(lines, len(lines)) {
			if p.From <= last || p.To < p.From || p.To >= len(lines) || len(p.Samples) == 0 {
				t.Fatalf("after line %d of %d: %+v", last, len(lines), p)
			}
			last = p.To
			for _, s := range p.Samples {
				if s.Count <= 0 || len(s.Stack.Frames) == 0 {
					t.Fatalf("sample %+v", s)
				}
			}
		}
	})
}

// BenchmarkTenTimesTheDump reports how many times longer a dump of 100 MB takes than one of 10 MB.
// One goroutine in a hundred has a stack of its own.
func BenchmarkTenTimesTheDump(b *testing.B) {
	const maxRatio, small, times = 12, 10e6, 10
	generate := func(size int) []string {
		var text strings.Builder
		for id := 2; text.Len() < size; id++ {
			fmt.Fprintf(&text, "goroutine %d [select, 5 minutes]:\nmain.wait(0x%x)\n\t/src/wait.go:%d +0x1d\n%s", id, id, id/100, stack)
		}
		return strings.Split(text.String(), "\n")
	}
	short, long := generate(small), generate(times*small)
	timed := func(lines []string, runs int) time.Duration {
		runtime.GC()
		start := time.Now()
		for range runs {
			if len(Find(lines, len(lines))) != 1 {
				b.Fatal("want one dump")
			}
		}
		return time.Since(start)
	}
	var shortTime, longTime time.Duration
	for b.Loop() {
		shortTime += timed(short, times) / times
		longTime += timed(long, 1)
	}
	ratio := float64(longTime) / float64(shortTime)
	b.ReportMetric(ratio, "ratio")
	b.ReportMetric(longTime.Seconds()/float64(b.N), "s/100MB")
	if ratio > maxRatio {
		b.Errorf("100 MB takes %.1f times as long as 10 MB, want at most %d", ratio, maxRatio)
	}
}

func TestFindStopsOnceItHasTooManyStacks(t *testing.T) {
	lines := strings.Split("goroutine 1 [select]:\nmain.a()\ngoroutine 2 [select]:\nmain.b()\ngoroutine 3 [select]:\nmain.c()", "\n")
	if pieces := Find(lines, 1); len(pieces) != 1 || len(pieces[0].Samples) != 2 {
		t.Errorf("pieces are %+v", pieces)
	}
}

func TestACrashNamesItsAllocation(t *testing.T) {
	const (
		refused = "runtime: out of memory: cannot allocate 8388608-byte block (4096 in use)\n"
		fatal   = "fatal error: out of memory\n\nruntime stack:\nruntime.throw({0x1, 0xd})\n\t/go/panic.go:1 +0x5d\n\n"
		stack   = "goroutine 7 [%s]:\nruntime.mallocgc(0x700000%s, 0x0, 0x0)\n\t/go/malloc.go:9 +0x1\nmain.load()\n\t/src/main.go:3 +0x2\n"
	)
	for text, want := range map[string]string{
		fatal + fmt.Sprintf(stack, "running", ""):            "7340032 0 2",
		refused + fatal + fmt.Sprintf(stack, "running", "?"): "8388608 4096 2",
		fatal + fmt.Sprintf(stack, "chan send", ""):          "0 0 0",
		fatal + "runtime.sysMap(0xc4000, 0x800000, 0x1)\n":   "8388608 0 0",
		"It says fatal error: out of memory at times.\n":     "",
	} {
		got := ""
		for _, c := range FindCrashes(strings.Split(text, "\n"), 10) {
			got += fmt.Sprintf("%.0f %.0f %d", c.Request, c.InUse, len(c.Frames))
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
