package read_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read"
)

func loggedStats(minute, heapKiB, cycles int) string {
	return fmt.Sprintf("2026/03/01 %02d:%02d:00 Alloc = %d KiB\tSys = 70 MiB\tNumGC = %d\n", minute/60, minute%60, heapKiB, cycles)
}

func TestMemStatsOnOneLineAreRead(t *testing.T) {
	for _, line := range []string{
		"Alloc = 64 KiB\tTotalAlloc = 9 MiB\tSys = 70 MiB\tNumGC = 3",
		"Total Alloc: 9MB, Heap Alloc: 64KB, Sys: 70MB",
		`level=info msg=usage heap_alloc="64 KiB" heap_sys="8 MiB" num_gc=3`,
		"{Alloc:65536 TotalAlloc:900000 Sys:7000000 Lookups:0}",
		`"memstats": {"Alloc":65536,"Sys":7000000,"NumGC":3}`,
		"NumGC=3 | Sys=7000000 | Alloc=65536",
		"Alloc=64K HeapSys=90000K NumGC=3",
		"alloc_kb=64 sys_kb=9000 goroutines=3",
		"MemStats.Alloc: 65,536  MemStats.Sys: 7,000,000",
		`{"level":"info","msg":"memory","heapAlloc":65536,"sys":7000000,"numGC":3}`,
		"alloc: 0.06MB (65536 bytes)\nlookups: 0\nheap-alloc: 0.06MB (65536 bytes)\nsys: 6.72MB (7046430 bytes)",
		"| Metric | Value |\n|---|---|\n| HeapAlloc | 64 KiB |\n| Sys | 7 MB |",
		"{\n  \"Alloc\": 65536,\n  \"Sys\": 7000000\n}",
	} {
		if got := history(pasted(t, line+"\n"), evidence.HeapObjects); got != "65536" {
			t.Errorf("%q gives a heap of %s", line, got)
		}
	}
}

func TestLoggedSizesOfUnknownUnitAreNotRead(t *testing.T) {
	for _, line := range []string{
		"Alloc=48 Sys=70 NumGC=3",
		"Alloc=65536 Sys=90000 NumGC=3",
		"Alloc=65537 HeapSys=90000 NumGC=3",
		"Alloc=65536,120 HeapSys=90000,000 NumGC=3",
		"It says Alloc = 5 MiB but Sys = 70 MiB.",
	} {
		if e, err := paste(line + "\n"); err == nil {
			t.Errorf("%q gives %s", line, content(e))
		}
	}
}

func TestLoggedMemStatsAreASeriesOfTheFirstLineAfterEachCollection(t *testing.T) {
	e := pasted(t, loggedStats(1, 1, 7)+loggedStats(2, 2, 7)+"other\n"+loggedStats(3, 3, 7)+loggedStats(4, 1, 8)+loggedStats(5, 4, 9))
	if got := history(e, evidence.HeapObjects); got != "1024 1024 4096" {
		t.Errorf("the heap is %s", got)
	}
}

func TestAChangeThatGarbageMayExplainIsNoSeries(t *testing.T) {
	log := loggedStats(1, 4, 1) + loggedStats(2, 5, 2) + loggedStats(3, 6, 3) + loggedStats(4, 7, 4)
	if e := pasted(t, log); history(e, evidence.HeapObjects) != "7168" || len(e.Warnings) != 1 {
		t.Errorf("%s, with the warnings %v", content(e), e.Warnings)
	}
	withGoal := strings.ReplaceAll(log, "\n", " NextGC = 8 KiB\n")
	if got := history(pasted(t, withGoal), evidence.HeapObjects); got != "4096 5120 6144 7168" {
		t.Errorf("with its goal, the heap is %s", got)
	}
}

func TestLoggedMemStatsTakeTheTimeThatStartsTheirLine(t *testing.T) {
	for _, start := range []string{`time="2026-03-01T13:00:00+01:00" `, "[2026-03-01 12:00:00,5] ", `{"level":"info","ts":"2026-03-01T12:00:00Z",`} {
		e := pasted(t, start+"Alloc=1MB Sys=9MB NumGC=1\n")
		if got := e.Lifetimes[0].Snapshots[0].Time.Format("15:04"); got != "12:00" {
			t.Errorf("%q is of %s", start, got)
		}
	}
}

func TestALongLogOfMemStatsIsThinned(t *testing.T) {
	var log strings.Builder
	for i := range 1000 {
		log.WriteString(loggedStats(i, i+1, i))
	}
	e := pasted(t, log.String())
	if got := strings.Fields(history(e, evidence.HeapObjects)); len(got) != 200 || got[0] != "1024" || got[199] != "1.024e+06" {
		t.Errorf("the heap is %s", got)
	}
}

func TestLoggedMemStatsGiveWayToBetterSeries(t *testing.T) {
	log := loggedStats(1, 1, 1) + loggedStats(2, 2, 2)
	if got := history(pasted(t, log+cycle(1, 60, 0)+cycle(2, 120, 0)), evidence.Uptime); got != "60.5 120.5" {
		t.Errorf("the uptimes are %s", got)
	}
	l := newLoader()
	for name, data := range map[string][]byte{"app.log": []byte(log), "heap-1": heap(10), "heap-2": heap(20)} {
		l.AddFile(read.File{Name: name, Data: data})
	}
	e, err := l.Evidence()
	must(t, err)
	expect(t, e, "h10 h20", "series of figures was not used")
}

const (
	psHeader = "USER  PID %CPU %MEM    VSZ   RSS TTY STAT START   TIME COMMAND\n"
	psRow    = "root %d  7.6 63.1 50808908 %d ?   Ssl  Mar05 1635:51 /usr/bin/%s --v 2\n"
)

func TestALoopOfOneToolIsASeriesOfTheSubjectThatStandsOut(t *testing.T) {
	for name, c := range map[string]struct {
		round  func(i int) string
		figure evidence.Figure
	}{
		"kubectl top": {func(i int) string {
			return fmt.Sprintf("NAME CPU(cores) MEMORY(bytes)\nidle-0 1m 4Ki\nweb-0 2m %dKi\n", i)
		}, evidence.WorkingSet},
		"ps":          {func(i int) string { return psHeader + fmt.Sprintf(psRow+psRow, 7, 4, "idle", 8, i, "web") }, evidence.Resident},
		"ps and grep": {func(i int) string { return fmt.Sprintf(psRow+psRow, 8, i, "web", 100+i, 1, "grep") }, evidence.Resident},
		"ps_mem":      {func(i int) string { return fmt.Sprintf("%d.0 KiB + 0.0 KiB = %[1]d.0 KiB\tweb\n", i) }, evidence.Resident},
		"pidstat":     {func(i int) string { return fmt.Sprintf("# Time  PID  RSS  Command\n01:42:09  8  %d  web\n", i) }, evidence.Resident},
		"short ps":    {func(i int) string { return fmt.Sprintf("PID RSS COMMAND\n8 %d web\n", i) }, evidence.Resident},
		"MemStats":    {func(i int) string { return fmt.Sprintf("Alloc: %d KiB\nSys: 9 MiB\nNextGC: 1 MiB\n", i) }, evidence.HeapObjects},
	} {
		var plain, dated string
		numbered := files{}
		for i := 1; i <= 3; i++ {
			plain += c.round(i)
			dated = fmt.Sprintf("--- %d March 2026, 12:00 ---\n", i) + c.round(i) + dated
			numbered[fmt.Sprintf("out-%d.txt", i)] = []byte(strings.NewReplacer(" 4Ki", " 0Ki", " 4 ?", " 0 ?").Replace(c.round(i)))
		}
		for form, e := range map[string]*evidence.Evidence{"plain": pasted(t, plain), "dated": pasted(t, dated), "files": numbered.load(t)} {
			if got := history(e, c.figure); got != "1024 2048 3072" || len(e.Pods) > 0 {
				t.Errorf("%s, %s: got %s", name, form, got)
			} else if timed := e.Lifetimes[0].Snapshots[0].Time.Equal(at(0)); timed != (form == "dated") {
				t.Errorf("%s, %s: the first is of %v", name, form, e.Lifetimes[0].Snapshots[0].Time)
			}
		}
	}
}

func TestTheContainerThatIsNamedIsTakenFromATable(t *testing.T) {
	l := newLoader()
	l.Select(read.Selector{Container: "web"})
	l.AddFile(read.File{Name: "ps", Data: fmt.Appendf(nil, psRow+psRow, 7, 900, "java", 8, 2, "web")})
	e := evidenceOf(t, l)
	if expect(t, e, "?", "the figures of web were used"); history(e, evidence.Resident) != "2048" || e.Lifetimes[0].Build.Binary != "web" {
		t.Errorf("got %s of %+v", content(e), e.Lifetimes[0].Build)
	}
}

func TestDatesThatMayBeEitherWayRoundGiveAnOrderAndNoRate(t *testing.T) {
	stat := func(days ...string) (text string) {
		for i, day := range days {
			text += fmt.Sprintf("%s 12:00\nanon %d\nfile 0\n", day, i+1)
		}
		return text
	}
	e := pasted(t, stat("01/03/2026", "02/03/2026"))
	if expect(t, e, "? ?", "the day or the month first"); history(e, evidence.Anon) != "1 2" || !e.Lifetimes[0].Snapshots[0].Time.IsZero() {
		t.Errorf("got %s", content(e))
	}
	for _, days := range [][]string{{"01/03/2026", "13/03/2026"}, {"03/01/2026", "03/13/2026"}, {"03/01/2026", "01/04/2026", "02/04/2026"}} {
		e := pasted(t, stat(days...))
		if first := e.Lifetimes[0].Snapshots[0].Time; len(days) == 2 && !first.Equal(at(0)) || first.IsZero() || e.Warnings != nil {
			t.Errorf("%v starts at %v, with %v", days, first, e.Warnings)
		}
	}
}

func TestDatesInNamesGiveTheOrder(t *testing.T) {
	for _, names := range [][]string{
		{"28-03-2026", "01-04-2026", "02-04-2026"}, {"12-31-2025", "01-01-2026", "02-01-2026"}, {"31.12.2025_2359", "1.1.2026_0001", "1.1.2026_0002"},
		{"28Mar2026", "1Apr2026", "3May2026"}, {"mar-28", "apr-1", "april-10"}, {"28032026", "01042026", "02042026"},
		{"Sat Mar 28 23:00:00 UTC 2026", "Wed Apr  1 09:00:00 UTC 2026", "Fri Jan  1 08:00:00 UTC 2027"},
		{"03-09-2026", "03-10-2026", "03-11-2026"},
	} {
		f := files{}
		for i, name := range names {
			f["stat-"+strings.ReplaceAll(name, ":", "_")+".txt"] = fmt.Appendf(nil, "anon %d\nfile 0\n", i+1)
		}
		if e := f.load(t); history(e, evidence.Anon) != "1 2 3" || e.Warnings != nil {
			t.Errorf("%v gives %s, with %v", names, history(e, evidence.Anon), e.Warnings)
		}
	}
	expect(t, files{"s-01-02-2026": text(statLines), "s-02-01-2026": text("anon 1\nfile 0\n")}.load(t), "? ?", "put the year first")
}

func TestALoneProfileJoinsTheNearestReadingOfAnExport(t *testing.T) {
	export := text("Time,RSS\n2026-03-01 11:00:00,1 KiB\n2026-03-01 12:05:00,2 KiB\n2026-03-01 13:00:00,3 KiB\n")
	e := files{"export.csv": export, "heap": heap(10)}.load(t)
	expect(t, e, "? h10 ?")
	histories{evidence.Resident: "1024 2048 3072"}.check(t, e)
	expect(t, files{"export.csv": export, "heap": heap(90_000)}.load(t), "? ? h90000", "far in time")
}

func TestZombiesAreCountedOnce(t *testing.T) {
	list := strings.Repeat("app 178 0.0 0.0 0 0 ? Z May30 0:00  \\_ [git] <defunct>\n", 3)
	for text, want := range map[string]string{
		list: "3", psHeader + list + "An hour later:\n" + list: "3",
		"Tasks: 51 total, 2 running, 9 sleeping, 0 stopped, 40 zombie\n\n" + list: "40",
	} {
		if e := pasted(t, text); history(e, evidence.Zombies) != want || e.Defunct[0].Phrase != "git" {
			t.Errorf("%q gives %s zombies, of %v", text, history(e, evidence.Zombies), e.Defunct)
		}
	}
}

func TestGivenFiguresMakeUnusableFilesAWarning(t *testing.T) {
	l := newLoader()
	l.FiguresGiven()
	l.AddFile(read.File{Name: "graph.png", Data: []byte("\x89PNG\r\n\x1a\n\x00")})
	l.AddFile(read.File{Name: "issue", Data: []byte("It keeps growing.")})
	expect(t, evidenceOf(t, l), "", "graph.png: this is a picture", "issue: not a heap profile")
}

func TestAnExportSurvivesWhatSpreadsheetsDoToIt(t *testing.T) {
	const rows = "2026-03-01,1 KiB%[1]s\n%[2]s2026-03-02,2 KiB%[1]s\n"
	for text, warning := range map[string]string{
		"Time,web,Remarks\n" + fmt.Sprintf(rows, ",seen", ""): "does not say what it measures",
		"Time,Memory\n" + fmt.Sprintf(rows, "", "broken\"\n"): `cells such as "broken`,
		"Time,Memory (kB)\n2026-03-01,1\n2026-03-02,2 kB\n":   "",
	} {
		e := pasted(t, text)
		histories{evidence.WorkingSet: "1024 2048"}.check(t, e)
		if got := fmt.Sprint(e.Warnings); !strings.Contains(got, warning) || strings.Contains(got, "seen") {
			t.Errorf("%q warns of %s", text, got)
		}
	}
	if _, err := paste("Time,web\n2026-03-01,\n2026-03-02,\n"); err == nil || !strings.Contains(err.Error(), "times but no sizes") {
		t.Errorf("error is %v", err)
	}
}

func TestIndentedJSONKeepsItsTimes(t *testing.T) {
	const object = "{\n  \"time\": \"2026-03-01T12:00:%02dZ\",\n  \"msg\": \"stats\",\n  \"heap_alloc\": %d,\n  \"next_gc\": 9000000\n},\n"
	e := pasted(t, fmt.Sprintf(object+object, 10, 1<<20, 20, 2<<20))
	if all := e.Lifetimes[0].Snapshots; len(all) != 2 || !all[1].Time.Equal(at(20)) {
		t.Errorf("snapshots are %+v", all)
	}
}
