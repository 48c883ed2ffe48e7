package named_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/named"
)

var shown = []struct {
	name   string
	figure evidence.Figure
}{
	{"heap", evidence.HeapObjects}, {"free", evidence.HeapFree}, {"sys", evidence.RuntimeMapped}, {"rss", evidence.Resident},
	{"arena", evidence.HeapResident}, {"set", evidence.WorkingSet}, {"limit", evidence.Limit},
}

// describe writes a reading's subject, time and figures, with sizes in MiB.
func describe(r named.Reading) string {
	words := []string{r.Process, r.Pod}
	if !r.Date[0].IsZero() {
		words = append(words, r.Date[0].Format(time.DateOnly))
	}
	if r.Clocked {
		words = append(words, r.Elapsed.String())
	}
	for _, s := range shown {
		if value, ok := r.Figures.Get(s.figure); ok {
			words = append(words, fmt.Sprintf("%s=%.4g", s.name, value/(1<<20)))
		}
	}
	if n, ok := r.Figures.Get(evidence.Goroutines); ok {
		words = append(words, fmt.Sprint("goroutines=", n))
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

var tables = map[string]string{
	"  PID USER  PR  NI  VIRT  RES  SHR S %CPU %MEM    TIME+  COMMAND\n12 root 20   0 3173m 1.5g 3204 S  115  5.4   3:36.19 web": "web rss=1536",
	"12 root 20   0 3173m 2048 3204 S  115  5.4   3:36.19 web":                                                                   "web rss=2",
	"PID CMD RSS\n7 /bin/web -v 2 4096\nThat is 4 MB.":                                                                           "web rss=4",
	"CONTAINER ID   NAME   CPU %   MEM USAGE / LIMIT   MEM %\n0123456789ab   web   2.5%   1.5GiB / 2GiB   75%":                   "web set=1536 limit=2048",
	"0123456789ab web 2.5% 1.5GiB / 2GiB 75% 0B / 0B":                                                                            "web set=1536 limit=2048",
	"   Memory: 1.5G (peak: 2.0G)":                                                                                               "set=1536",
	"000000c000000000 9999 3072 3072 rw--- [ anon ]\n00007f0000000000 9999 1024 0 r-x-- libc.so\n----\ntotal kB 9 8192 9":        "rss=8 arena=3",
	"\"Time\",\"web-a\",\"web-b\",\"limit\"\n2026-03-01 00:00:00,250 MiB,,1 GiB\n2026-03-02 00:00:00,,1 GB,1 GiB":                "web-a 2026-03-01 set=250 limit=1024; web-b 2026-03-02 set=953.7 limit=1024",
	"Time;process_resident_memory_bytes{pod=\"a\"}\n1772366400000;2097152":                                                       "2026-03-01 rss=2",
	"time\trss_mb\tgoroutines\n0s\t1,5\t10\n1h\t1,024\t20":                                                                       "0s rss=1.5 goroutines=10; 1h0m0s rss=1024 goroutines=20",
	"| Day | Heap (MB) | Memory (RSS) |\n|--|--:|--|\n| 1 | 5 | ~20 MB |\n| 2 | **9** | 30 MB |":                                 "24h0m0s heap=5 rss=20; 48h0m0s heap=9 rss=30",
	"| | 1h | 2 days |\n|-|-|-|\n| HeapAlloc | 5 MB | 9 MB |\n| RSS | 6 MB | 7 MB |":                                             "1h0m0s heap=5 rss=6; 48h0m0s heap=9 rss=7",
	"| Version | Memory |\n|-|-|\n| v1.2 | 500Mi |\n| v1.3 | 90Mi |":                                                             "v1.2 set=500; v1.3 set=90",
	"| Function | Size | % |\n|-|-|-|\n| `bytes.growSlice` | 3 MB | 30% |\n| main.go | 1 MB | 10% |\n| db.(*T).Get() | 2MB | |":  "of 10: bytes.growSlice=3 db.(*T).Get=2",
	"Time ; RSS (MiB)\n1h ; 1.250,5\n2h ; 1 500":                                                                                 "1h0m0s rss=1250; 2h0m0s rss=1500",
	"Time\ta\tb\n2026-03-01\t\t2.097152E+06":                                                                                     "b 2026-03-01 set=2",
	"| Time | RSS |\n|-|-|\n| 1h | 500 |":                                                                                        "no unit",

	"NAME  CPU(cores)  CPU%  MEMORY(bytes)  MEMORY%\nnode-1  250m  6%  9000Mi  60%": "",
	"Time,requests\n2026-03-01 00:00:00,2500001":                                    "",
	"| Name | Age |\n|-|-|\n| web | 5m |":                                           "",
	"The memory grows\nto 500MB daily":                                              "",
}

func TestTablesAreReadByTheirHeaderOrTheirLayout(t *testing.T) {
	for text, want := range tables {
		found, _ := named.FindTables(strings.Split(text, "\n"), "export.csv", 100)
		var got []string
		for _, table := range found {
			for _, r := range table.Readings {
				got = append(got, describe(r))
			}
			if f := table.Functions; f != nil {
				got = append(got, fmt.Sprintf("of %.4g:", f.Total/(1<<20)))
				for _, row := range f.Rows {
					got[0] += fmt.Sprintf(" %s=%.4g", row.Function, row.Flat/(1<<20))
				}
			}
			if strings.Contains(table.Doubt, "no unit") {
				got = append(got, "no unit")
			}
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s\ngives %q, want %q", text, got, want)
		}
	}
}

func TestAnExportsTitleSaysWhatItMeasures(t *testing.T) {
	found, _ := named.FindTables([]string{"Time,web", "2026-03-01,4000"}, "Goroutines-data-2026-03-05.csv", 100)
	if len(found) != 1 || describe(found[0].Readings[0]) != "web 2026-03-01 goroutines=4000" || found[0].Doubt != "" {
		t.Errorf("got %+v", found)
	}
}

var printouts = map[string]string{
	"scvg5: inuse: 16, idle: 1018, sys: 1035, released: 18, consumed: 1017 (MB)":   "heap=16 free=1000 sys=1035",
	"Time: 51s  Count: 200  Resident size: 8.5MB  MemStats.Sys: 9MB":               "51s sys=9 rss=8.5",
	"2026-03-01 12:00:00 INFO heap=5MB rss=9MB goroutines=7":                       "2026-03-01 heap=5 rss=9 goroutines=7",
	"HeapAlloc 5 MB\nHeapIdle 4 MB\nPauseNs = [1 2\n3]\nHeapReleased 1 MB\nSo far": "heap=5 free=3",
	"x goroutines: 1\nx goroutines: 2\nx goroutines: 3":                            "goroutines=1; goroutines=2; goroutines=3",
	"# Alloc = 1048576\n# Sys = 2097152\n# Alloc = 2097152\n# Sys = 3145728":       "heap=1 sys=2; heap=2 sys=3",

	"We have goroutines: 500 now":                 "",
	"pool: inuse=5 idle=3 heap=2%":                "",
	"the heap 5 MB, the RSS 9 MB and sys 7 MB ok": "",
}

func TestLabelledFiguresAreReadOnALineOrInABlock(t *testing.T) {
	for text, want := range printouts {
		lines := strings.Split(text, "\n")
		var got []string
		for _, b := range named.FindBlocks(lines) {
			r, _ := b.Read(lines)
			got = append(got, describe(r))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s\ngives %q, want %q", text, got, want)
		}
	}
}

func checkReading(t *testing.T, r named.Reading, from, to int) {
	for figure := range evidence.Processes + 1 {
		if value, _ := r.Figures.Get(figure); !(value >= 0) || math.IsInf(value, 0) || r.Line < from || r.Line > to || r.Elapsed < 0 {
			t.Fatalf("lines %d to %d give %+v", from, to, r)
		}
	}
}

func FuzzTables(f *testing.F) {
	for text := range tables {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines, last := strings.Split(text, "\n"), -1
		found, _ := named.FindTables(lines, "", 1000)
		for _, table := range found {
			if table.From <= last || table.To < table.From || table.To >= len(lines) {
				t.Fatalf("after line %d of %d: %+v", last, len(lines), table)
			}
			last = table.To
			for _, r := range table.Readings {
				checkReading(t, r, table.From, table.To)
			}
		}
	})
}

func FuzzBlocks(f *testing.F) {
	for text := range printouts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines, last := strings.Split(text, "\n"), -1
		for _, b := range named.FindBlocks(lines) {
			if b.From <= last || b.To < b.From || b.To >= len(lines) {
				t.Fatalf("after line %d of %d: %+v", last, len(lines), b)
			}
			last = b.To
			r, _ := b.Read(lines)
			checkReading(t, r, b.From, b.To)
		}
	})
}
