package read_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The targets for large texts.
const (
	maxOfTenth     = 12
	maxTextPeakMiB = 800
	largestText    = 128 << 20
	mostLines      = 5_000_000
)

// writeText writes numbered items until the next would pass a size, or the limit on lines.
func writeText(b *testing.B, size int, item func(i int) string) string {
	b.Helper()
	f, err := os.Create(filepath.Join(b.TempDir(), "pasted.txt"))
	must(b, err)
	w := bufio.NewWriter(f)
	for i, lines := 1, 1; ; i++ {
		text := item(i)
		if size, lines = size-len(text), lines+strings.Count(text, "\n"); size < 0 || lines > mostLines {
			break
		}
		_, _ = w.WriteString(text) // Flush reports it.
	}
	must(b, w.Flush())
	must(b, f.Close())
	return f.Name()
}

func buildCaulk(b *testing.B) string {
	b.Helper()
	caulk := filepath.Join(b.TempDir(), "caulk")
	measure(b, "go", "build", "-o", caulk, "github.com/caulk-dev/caulk/cmd/caulk")
	return caulk
}

// deepGoroutine has ten frames, and one of a thousand stacks.
func deepGoroutine(i int) string {
	text := fmt.Sprintf("goroutine %d [select, %d minutes]:\n", i, i%90+1)
	for depth := range 10 {
		text += fmt.Sprintf("example.org/app/part%d.(*Worker).step(0xc%09x, {0x1, 0x2})\n\t/src/part%d/worker.go:%d +0x2d\n", depth, i, depth, i%1000+1)
	}
	return text + "\n"
}

// BenchmarkLargeDump fails if ten times the dump takes much more than ten times as long.
func BenchmarkLargeDump(b *testing.B) {
	caulk, small, large := buildCaulk(b), writeText(b, 10e6, deepGoroutine), writeText(b, 100e6, deepGoroutine)
	var tenth, whole cost
	for b.Loop() {
		tenth.add(measure(b, caulk, "diagnose", small))
		whole.add(measure(b, caulk, "diagnose", large))
	}
	b.Logf("10 MB: %v; 100 MB: %v", tenth, whole)
	for unit, ratio := range map[string]float64{
		"wall/10MB": whole.wall.Seconds() / tenth.wall.Seconds(), "cpu/10MB": whole.cpu.Seconds() / tenth.cpu.Seconds(),
	} {
		if b.ReportMetric(ratio, unit); ratio > maxOfTenth {
			b.Errorf("%s is %.1f, above the target of %d", unit, ratio, maxOfTenth)
		}
	}
}

// BenchmarkLargestTexts fails if a text at the limits takes too much memory, whether it is read or refused.
func BenchmarkLargestTexts(b *testing.B) {
	caulk := buildCaulk(b)
	for name, item := range map[string]func(int) string{
		"dump": deepGoroutine,
		"distinct-dump": func(i int) string {
			return fmt.Sprintf("goroutine %d [select]:\nmain.f%d()\n\t/a.go:%d +0x1\n\n", i, i, i)
		},
		"table":   func(i int) string { return fmt.Sprintf("1MB 0.01%% 0.01%% 1MB 0.01%% main.f%d\n", i) },
		"metrics": func(i int) string { return fmt.Sprintf("jobs_total{id=\"%d\",queue=\"default\"} 1\n", i) },
		"most-series": func(i int) string {
			return fmt.Sprintf("jobs_total{id=\"%d\",a=\"%[1]d\",b=\"%[1]d\",c=\"%[1]d\",url=\"%070[1]d\"} 1\n", i)
		},
		"quoted-metrics": func(i int) string { return fmt.Sprintf("> jobs_total{id=\"%d\",queue=\"default\"} 1\n", i) },
		"counters":       func(i int) string { return fmt.Sprintf("key_number_%d %d\n", i, i) },
		"gctrace":        func(i int) string { return cycle(i, i, 5) },
		"kills":          func(int) string { return "Killed process 1 (a)\nx invoked oom-killer\n" },
		"top":            func(i int) string { return fmt.Sprintf("web-%d 1m 2Mi\n", i) },
		"describe":       func(i int) string { return fmt.Sprintf("c%d:\n State: Running\n Restart Count: 1\n", i) },
		"manifests":      func(int) string { return deployment + "---\n" },
		"json-log":       func(i int) string { return fmt.Sprintf("{\"msg\":\"reconciled object %d\"}\n", i) },
		"klog": func(i int) string {
			return fmt.Sprintf("I0301 12:00:00.000001       1 controller.go:77] Reconciled shop/web-%d\n", i)
		},
		"log-then-top": func(i int) string {
			if i < 3_500_000 {
				return fmt.Sprintf("{\"msg\":\"reconciled object %d\"}\n", i)
			}
			return fmt.Sprintf("web-%d 1m 2Mi\n", i)
		},
		"dump-then-top": func(i int) string {
			if i < 125_000 {
				return deepGoroutine(i)
			}
			return fmt.Sprintf("web-%d 1m 2Mi\n", i)
		},
		"marked-log":   func(i int) string { return fmt.Sprintf("{\"msg\":\"the heap of object %d\"}\n", i) },
		"logged-stats": func(i int) string { return fmt.Sprintf("Alloc = %d MiB Sys = 70 MiB NumGC = %d\n", i%50, i) },
		"latin-1":      func(int) string { return strings.Repeat("\x80", 99) + "\n" },
		"one-line":     func(int) string { return "1 MB and " },
	} {
		b.Run(name, func(b *testing.B) {
			path := writeText(b, largestText, item)
			var c cost
			for b.Loop() {
				// The result is written only if the text is read.
				c.add(measure(b, "sh", "-c", `"$0" diagnose - <"$1" >"$1.out" 2>/dev/null; test $? -le 1`, caulk, path))
			}
			result, err := os.Stat(path + ".out")
			must(b, err)
			b.ReportMetric(float64(min(result.Size(), 1)), "read")
			b.ReportMetric(c.cpu.Seconds()/float64(b.N), "cpu-s/op")
			if b.ReportMetric(c.peakMiB, "peak-MiB"); c.peakMiB > maxTextPeakMiB {
				b.Errorf("%v, above the target of %d MiB", c, maxTextPeakMiB)
			}
		})
	}
}
