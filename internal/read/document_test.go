package read_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read"
)

const (
	topTable = `Type: inuse_space
Showing nodes accounting for 90MB, 90% of 100MB total
      flat  flat%   sum%        cum   cum%
      60MB 60.00% 60.00%       60MB 60.00%  time.NewTicker
      30MB 30.00% 90.00%       90MB 90.00%  main.poll
`
	oneGoroutine = "goroutine %d [chan send, 12 minutes]:\nmain.push(0xc000010000)\n\t/src/main.go:21 +0x2d\n" +
		"created by main.main in goroutine 1\n\t/src/main.go:9 +0x1e\n\n"
	statLines  = "anon 4096\nfile 8192\nkernel_stack 16\nactive_file 8000\n"
	deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
      - name: web

        env:
        - name: GOMEMLIMIT
          value: 2KiB
        resources:
          limits:
            memory: 1Ki
`
	describedPod = `Name:         db-0
Namespace:    shop
Containers:
  db:
    Image:          db:1
    Last State:     Terminated
      Reason:       OOMKilled
    Restart Count:  4
    Limits:
      memory:  2Ki
`
	topPods = "NAME    CPU(cores)   MEMORY(bytes)\nweb-0   25m          82Mi\n"
)

func dumpOf(goroutines int) string {
	var b strings.Builder
	for i := range goroutines {
		fmt.Fprintf(&b, oneGoroutine, i+1)
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func cycle(number, seconds, liveMB int) string {
	return fmt.Sprintf("gc %d @%d.500s 1%%: 0.01+2+0.03 ms clock, 0.1+0/1/2+0.2 ms cpu, 9->9->%d MB, 90 MB goal, 0 MB stacks, 0 MB globals, 2 P\n",
		number, seconds, liveMB)
}

func newLoader() *read.Loader {
	l := read.NewLoader()
	l.LookFor([]string{"traces export:"}, []string{"NewTicker", "GOMEMLIMIT", "dialConn"})
	return l
}

func paste(text string) (*evidence.Evidence, error) {
	l := newLoader()
	l.AddFile(read.File{Name: "issue", Data: []byte(text)})
	return l.Evidence()
}

func pasted(t *testing.T, text string) *evidence.Evidence {
	t.Helper()
	e, err := paste(text)
	must(t, err)
	return e
}

// content writes all that evidence measures, without its origins.
func content(e *evidence.Evidence) string {
	out := fmt.Sprint(outline(e), " ")
	for figure := range evidence.Processes + 1 {
		if values := history(e, figure); strings.Trim(values, "-| ") != "" {
			out += fmt.Sprintf("%d=%s ", figure, values)
		}
	}
	for _, table := range e.Tables {
		out += fmt.Sprint(table.Total, table.Measure, table.Rows)
	}
	for _, c := range e.Containers {
		out += fmt.Sprint(c.Workload, c.Name, c.Limit, c.GoMemoryLimit, c.Restarts, c.OOMKilled)
	}
	for _, pod := range e.Pods {
		out += fmt.Sprint(pod.Pod, pod.WorkingSet)
	}
	for _, kill := range e.Kills {
		out += fmt.Sprint(kill.Process, kill.Figures)
	}
	return out
}

func samples() []string {
	return []string{
		topTable, dumpOf(3), statLines, deployment, describedPod, topPods, killLine, cycle(7, 60, 5),
		"$ cat /sys/fs/cgroup/memory.current\n20480\n", "go_goroutines 43\nprocess_open_fds 9\n", "VmRSS:\t 12 kB\nRssAnon:\t 8 kB\n",
		"| Function | Size |\n|---|---|\n| main.keep | 5 MB |\n",
	}
}

func prefixed(prefix string) func(string) string {
	return func(text string) string {
		return prefix + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+prefix) + "\n"
	}
}

func inJSON(key string) func(string) string {
	return func(text string) string {
		line, _ := json.Marshal(map[string]string{key: text})
		return string(line) + "\n"
	}
}

func fenced(text string) string { return "```text\n" + text + "```\n" }

func wrappers() []func(string) string {
	return []func(string) string{
		func(text string) string { return text },
		fenced,
		func(text string) string { return "```" + strings.TrimSuffix(text, "\n") + "```\n" },
		func(text string) string { return "1. Then:\n" + prefixed("   ")(fenced(text)) },
		func(text string) string { return prefixed("> > ")(fenced(text)) },
		func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		func(text string) string { return strings.ReplaceAll(text, " ", "\u00a0") },
		func(text string) string {
			return "Mar  1 12:00:00 node web[7]: " + strings.NewReplacer("\n", "#012", "\t", "#011").Replace(text) + "\n"
		},
		prefixed("    "), prefixed("> "), prefixed("I0301 12:00:00.000001       1 main.go:7] "),
		prefixed("Mar 01 12:00:00 node web[7]: "), prefixed("2026-03-01T12:00:00.123456789Z stderr F "),
		prefixed("[pod/web-0/web] 2026-03-01T12:00:00.5+01:00 "), prefixed("web-1  | "), prefixed("2026/03/01 12:00:00 "),
		inJSON("log"), inJSON("msg"), inJSON("body"),
	}
}

func TestEveryFormatReadsTheSameInEveryWrapping(t *testing.T) {
	for _, sample := range samples() {
		want := content(pasted(t, sample))
		for _, wrap := range wrappers() {
			text := "We see this:\n" + wrap(sample) + "Is that normal?\n"
			if e, err := paste(text); err != nil || content(e) != want {
				t.Errorf("%s\ngives %+v, %v; want %s", text, e, err, want)
			}
		}
	}
}

func TestAThreadGivesWhatItsPiecesGiveHoweverTheyAreWrapped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var plain, wrapped string
		for _, sample := range rapid.SliceOfNDistinct(rapid.SampledFrom(samples()), 2, -1, rapid.ID).Draw(t, "pieces") {
			plain += fenced(sample)
			wrapped += wrappers()[rapid.IntRange(0, len(wrappers())-1).Draw(t, "wrapper")](sample) + "And there is more.\n"
		}
		want, _ := paste(plain)
		got, err := paste(wrapped)
		if err != nil || content(got) != content(want) || len(got.Recognised) != len(want.Recognised) || len(got.Mentions) > 0 {
			t.Fatalf("%s\ngives %+v, %v; want %+v", wrapped, got, err, want)
		}
	})
}

func TestPiecesAreListedWithTheirLinesAndMakeOneSnapshot(t *testing.T) {
	e := pasted(t, "Look:\n"+fenced(statLines)+"x#012y\n"+deployment+"Environment:\n- GKE\n==> memory.max <==\nmax\n"+dumpOf(2))
	var got []string
	for _, piece := range e.Recognised {
		got = append(got, fmt.Sprint(piece.Origin, "-", piece.EndLine, " ", piece.What))
	}
	want := []string{"issue:3-6 memory.stat", "issue:9-24 manifest of deploy/web", "issue:27-28 memory.max", "issue:29-39 goroutine dump (2 goroutines)"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	histories{evidence.Anon: "4096", evidence.Limit: "+Inf"}.check(t, e)
	if p := e.Lifetimes[0].Snapshots[0].Goroutines; p.Origin.Line != 29 || *p.Samples[0].Wait != (evidence.Wait{Reason: "chan send", Minutes: 12}) {
		t.Errorf("goroutines are %+v", p)
	}
	if clean := pasted(t, statLines); clean.Recognised != nil {
		t.Errorf("a clean file lists %v", clean.Recognised)
	}
}

func TestOnlyTheTextNamesABareNumber(t *testing.T) {
	for text, want := range map[string]string{
		"/ # cat /sys/fs/cgroup/memory/memory.usage_in_bytes \n5":                        "5 -",
		"```\nkubectl exec web -- cat /sys/fs/cgroup/memory.current\n```\n\n```\n5\n```": "5 -",
		"$ cat memory.current memory.peak memory.max\n5\n6\n7\n":                         "5 7",
		"/sys/fs/cgroup/memory.current:5\n/sys/fs/cgroup/memory.max:7\n":                 "5 7",
		"memory.max_usage_in_bytes: 9\nmemory.limit_in_bytes: 7\n":                       "- 7",
		"$ cat memory.current | awk '{print $1/1024}'\n5\n":                              "- -",
		"$ echo 7 > memory.max\n5\n":                                                     "- -",
		"$ cat memory.current\n$ stat -c %s file\n5\n":                                   "- -",
	} {
		e := pasted(t, "anon 1\nfile 1\n"+text)
		if got := history(e, evidence.Usage) + " " + history(e, evidence.Limit); got != want {
			t.Errorf("%q gives usage and limit %q, want %q", text, got, want)
		}
	}
}

func TestReadingsWithNoTimesAreNeitherAddedNorASeries(t *testing.T) {
	const grep, usage = "$ grep active_file memory.stat\nactive_file %d\n", "$ cat memory.current\n%d\n"
	e := pasted(t, fmt.Sprintf(grep+usage+grep+usage+grep+usage, 5, 70, 9, 60, 2, 50))
	expect(t, e, "?", "issue:6: the text holds 3 readings of memory.stat", "issue:7: the text holds 3 readings of cgroup usage")
	histories{evidence.ActiveFile: "9", evidence.Usage: "60"}.check(t, e)

	expect(t, pasted(t, fenced(dumpOf(2))+fenced(dumpOf(5))+fenced(dumpOf(3))), "g5", "3 readings of goroutine profile")
	histories{evidence.Anon: "4096"}.check(t, pasted(t, "anon 99999\nfile 1\nLater:\n"+statLines))
}

func TestAQuotedReplyIsNoSecondReading(t *testing.T) {
	first := fenced(statLines) + fenced(dumpOf(2)) + killLine + cycle(1, 1, 1) + deployment
	e := pasted(t, first+prefixed("> ")(first))
	if content(e) != content(pasted(t, first)) || regexp.MustCompile("readings").MatchString(fmt.Sprint(e.Warnings)) {
		t.Errorf("got %+v", e)
	}
}

func TestKeysThatWereGreppedOneByOneAreOneReading(t *testing.T) {
	e := pasted(t, "$ grep -w rss memory.stat\nrss 5\n$ grep -w cache memory.stat\ncache 7\nWe have\nshmem 3\n")
	expect(t, e, "?")
	histories{evidence.Anon: "5", evidence.File: "7", evidence.Shmem: "-"}.check(t, e)
}

func TestReadingsWithTimesAreASeries(t *testing.T) {
	var text string
	for _, i := range []int{2, 1, 3} {
		text += fmt.Sprintf("Sun Mar  1 12:%d0:00 UTC 2026\nanon %d\nfile 0\nmemory.current:%d0\n", i, i, i)
		text += prefixed(fmt.Sprintf("2026-03-01T12:%d0:01Z ", i))(dumpOf(i + 1))
	}
	e := pasted(t, text+"$ cat memory.max\n99\n")
	expect(t, e, "g2 g3 g4")
	histories{evidence.Anon: "1 2 3", evidence.Usage: "10 20 30", evidence.Limit: "99 99 99"}.check(t, e)
	if got := e.Lifetimes[0].Snapshots[0].Time; !got.Equal(at(601)) {
		t.Errorf("time is %v", got)
	}
	expect(t, pasted(t, "process_open_fds 1 1772366410000\nprocess_open_fds 2 1772366420000\n"), "m1 m2")
	histories{evidence.Usage: "10 20"}.check(t, pasted(t, string(node(10))+string(node(20))))
}

func TestTwoCrashesAreNoSeries(t *testing.T) {
	crash := func(hour, goroutines int) string {
		return prefixed(fmt.Sprintf("2026-03-01T%d:00:00Z ", hour))("SIGQUIT: quit\nPC=0x46f0 m=0 sigcode=0\n\n" + dumpOf(goroutines))
	}
	expect(t, pasted(t, crash(10, 2)+crash(11, 4)), "g4", "2 readings")
}

func TestNoiseInAScrapeDoesNotSplitIt(t *testing.T) {
	var text string
	for i := range 200 {
		if text += fmt.Sprintf("jobs_%d_total{a=\"b\"} 1\n", i); i == 120 {
			text += "100 48213    0 48213    0     0  9416k      0 --:--:-- --:--:--\n"
		}
	}
	e := pasted(t, text)
	if expect(t, e, "?", "not metrics: 1"); len(e.Lifetimes[0].Snapshots[0].Families) != 200 {
		t.Error("families were lost")
	}
}

func TestAKillsStatisticsEndBeforeAMemoryStat(t *testing.T) {
	e := pasted(t, "memory: usage 8kB, limit 8kB\nMemory cgroup stats for /a:\nanon 7\n$ cat memory.stat\n"+statLines)
	histories{evidence.Anon: "4096", evidence.File: "8192"}.check(t, e)
	if anon, _ := e.Kills[0].Figures.Get(evidence.Anon); anon != 7 || e.Kills[0].Figures.Has(evidence.File) {
		t.Errorf("kill is %+v", e.Kills[0])
	}
}

func TestGCTraceIsSplitAtRestartsAndThinned(t *testing.T) {
	e := pasted(t, cycle(8, 50, 3)+"some log line\n"+cycle(9, 60, 4)+cycle(1, 0, 1)+cycle(2, 1, 2)+statLines)
	expect(t, e, "? ? | ? ?")
	histories{
		evidence.LiveHeap: "3.145728e+06 4.194304e+06 | 1.048576e+06 2.097152e+06", evidence.Uptime: "50.5 60.5 | 0.5 1.5",
		evidence.Anon: "- - | - 4096",
	}.check(t, e)

	var long strings.Builder
	for i := range 3000 {
		long.WriteString(cycle(i+1, i, 1))
	}
	snapshots := pasted(t, long.String()).Lifetimes[0].Snapshots
	if n := len(snapshots); n < 100 || n > 200 || snapshots[0].Name != "issue:1" || snapshots[n-1].Name != "issue:3000" {
		t.Errorf("%d snapshots, from %s to %s", n, snapshots[0].Name, snapshots[n-1].Name)
	}
	expect(t, files{"log": []byte(long.String()), "heap-1": heap(10), "heap-2": heap(20)}.load(t), "h10 h20", "gctrace lines were not used")
}

func sightings(all []evidence.Sighting) string {
	var out []string
	for _, s := range all {
		out = append(out, fmt.Sprintf("%d %s ×%d", s.Origin.Line, s.Phrase, s.Count))
	}
	return strings.Join(out, ", ")
}

func TestWordsCountOnlyWholeAndInProse(t *testing.T) {
	e := pasted(t, "It grows 250MiB → 1.3GiB in a week, and was 1.3 GB today.\nMaybe (*Transport).dialConn, or `dialConn`?\n"+
		"Not dialConnFor, newticker or MyNewTicker.\nHelmChart 11 0 1.2 MiB\n"+topTable+deployment+
		`{"msg":"NewTicker took 5 MB here","error":"traces export: deadline"}`+"\ntraces export: again\n")
	for got, want := range map[string]string{
		sightings(e.Mentions): "2 dialConn ×2", sightings(e.Logs): "26 traces export: ×2",
		sightings(e.ProseFigures): "1 250MiB → 1.3GiB ×1, 1 1.3 GB ×1",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestProseIsEvidenceOnlyIfItHasALead(t *testing.T) {
	expect(t, pasted(t, "Is it NewTicker?"), "")
	expect(t, pasted(t, "traces export: failed"), "")
	for text, want := range map[string]string{
		strings.ReplaceAll(deployment, "  ", "\t"):                          "the manifest cannot be read",
		"It keeps growing.":                                                 "gctrace, goroutine dumps",
		"It grows to 1.3 GB and then dies.":                                 `"1.3 GB" with --observed`,
		"Here:\n00400000-00452000 r-xp 00000000 08:02 17 /web\nRss: 4 kB\n": "only a part",
	} {
		if _, err := paste(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error is %v, want %q", text, err, want)
		}
	}
}

func TestStrayProseInAFolderIsNamedAndAddsNothing(t *testing.T) {
	dir := files{
		"heap-1": heap(10), "README.md": text("Is it NewTicker? It is 5 GB now.\ntraces export: x\n"), "expect.json": text(`{"a": "dialConn"}`),
		"notes.txt": text("nothing\n"), "pod.log": text("traces export: x\n"), "Thumbs.db": nil, "__MACOSX/heap-1": text("x"),
	}.write(t)
	l := newLoader()
	must(t, l.AddPath(dir))
	e := evidenceOf(t, l)
	if expect(t, e, "h10", "notes.txt: not a heap profile or anything else that caulk reads (also "); len(e.Mentions)+len(e.ProseFigures)+len(e.Recognised) > 0 || sightings(e.Logs) != "1 traces export: ×1" {
		t.Errorf("got %+v", e)
	}
}

func TestTextProfilesOfTheRealEndpointsAreRead(t *testing.T) {
	e := files{"heap.txt": fetch(t, "heap?debug=1"), "goroutine.txt": fetch(t, "goroutine?debug=2")}.load(t)
	if s := e.Lifetimes[0].Snapshots[0]; s.Heap == nil || s.Goroutines.Count() == 0 || !s.Figures.Has(evidence.HeapObjects) || e.Warnings != nil {
		t.Errorf("got %+v with %v", s, e.Warnings)
	}
	leaked := files{"goroutine": goroutines(9), "goroutineleak": encode(newProfile([]string{"goroutineleak"}, 9, sample{"main.wait", []int64{4}, 0}))}
	if s := leaked.load(t).Lifetimes[0].Snapshots[0]; s.Leaked.Count() != 4 || s.Leaked.Samples[0].Stack != s.Goroutines.Samples[0].Stack {
		t.Errorf("got %+v", s)
	}
}

func FuzzDocument(f *testing.F) {
	f.Add("01/02/2026\n" + psHeader + fmt.Sprintf(psRow, 1, 2, "web") + "Time,web\n2026-03-01,5 MiB\n\nfatal error: out of memory\n" + dumpOf(1))
	f.Add(loggedStats(1, 10, 1) + loggedStats(2, 20, 2))
	f.Add("limits:\n  memory: 1Gi\n\nweb-0 0/1 OOMKilled 4 2h\n\nROUTINE ==== main.keep in main.go\n6MB 7MB (flat, cum) 70% of Total\n")
	for i, sample := range samples() {
		f.Add(wrappers()[i](sample) + "Sun Mar  1 12:00:00 UTC 2026\nNewTicker has 5 GB\n" + wrappers()[i+7](sample))
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := paste(text)
		if err != nil {
			return
		}
		for _, piece := range e.Recognised {
			if piece.Origin.Line < 1 || piece.EndLine < piece.Origin.Line {
				t.Errorf("piece is %+v", piece)
			}
		}
		for _, lifetime := range e.Lifetimes {
			if len(lifetime.Snapshots) == 0 {
				t.Error("a lifetime is empty")
			}
		}
	})
}

func TestRecordsWithOnlyAddressesGetAWarning(t *testing.T) {
	for _, text := range []string{
		"heap profile: 3: 3000000 [9: 9000000] @ heap/1048576\n3: 3000000 [9: 9000000] @ 0x401000 0x402000\n",
		"goroutine profile: total 40\n40 @ 0x401000 0x402000\n",
	} {
		if e := pasted(t, text); len(e.Warnings) != 1 || !strings.Contains(e.Warnings[0].Message, "no function names") {
			t.Errorf("%q warns of %v", text, e.Warnings)
		}
	}
}

func TestALongTextIsRefusedOnlyIfItIsPastALimit(t *testing.T) {
	const kill = "web invoked oom-killer\n" + killLine
	padding := strings.Repeat(strings.Repeat("-", 9999)+"\n", 900)
	for _, text := range []string{strings.Repeat(kill, 31_000) + padding, padding + strings.Repeat(kill, 31_000)} {
		if _, err := paste(text); err == nil || !strings.Contains(err.Error(), "limit of 30,000") {
			t.Errorf("error is %v", err)
		}
	}
	// At the rate of its start, this one would be past the limit too.
	if e := pasted(t, strings.Repeat(kill, 3000)+padding+padding); len(e.Kills) != 3000 {
		t.Errorf("%d kills", len(e.Kills))
	}
}

func TestEveryFormatIsFoundInALongLog(t *testing.T) {
	quiet := strings.Repeat(`{"msg":"`+strings.Repeat("nothing to see ", 60)+`"}`+"\n", 5000)
	for _, sample := range append(samples(), loggedStats(1, 10, 1), psHeader+fmt.Sprintf(psRow, 1, 2000, "web")) {
		var logged string
		for line := range strings.Lines(sample) {
			logged += inJSON("log")(line)
		}
		if got, want := content(pasted(t, quiet+logged+quiet)), content(pasted(t, logged)); got != want {
			t.Errorf("%s\ngives %s, want %s", logged, got, want)
		}
	}
}

func TestOneAccountOfTheWorkingSetIsUsed(t *testing.T) {
	const docker = "web 0.50% 612MiB / 2GiB 29.9%\n\nThen:\n"
	e := pasted(t, topPods+docker)
	if len(e.Pods) != 1 || len(e.Lifetimes) != 0 || len(e.Warnings) != 1 || e.Warnings[0].Origin.Line != 3 {
		t.Errorf("beside one reading: %+v", e)
	}
	e = pasted(t, topPods+docker+strings.Replace(docker, "612", "700", 1))
	if len(e.Pods) != 0 || len(e.Lifetimes[0].Snapshots) != 2 || len(e.Warnings) != 1 || e.Warnings[0].Origin.Line != 2 {
		t.Errorf("beside a series: %+v", e)
	}
}

func TestARecordThatATerminalWrappedKeepsItsFrames(t *testing.T) {
	expect(t, pasted(t, "goroutine profile: total 7\n7 @ 0x4379e0 0x55da0\nd 0x467631\n#\t0x42fed4\tmain.wait+0x54\t/src/main.go:3\n"), "g7")
}

func TestAnAddressSpaceThatRanOutIsACrash(t *testing.T) {
	if e := pasted(t, "fatal error: runtime: cannot map pages in arena address space\n"); len(e.Crashes) != 1 {
		t.Errorf("got %+v", e)
	}
}
