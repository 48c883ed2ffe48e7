package diagnose_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/report/words"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

var anyStack = [][]string{
	{app + "remember", reconcile}, {app + "probe.func1"}, {reconcile}, {readLoop}, {"bufio.NewReaderSize", dialConn},
	{httpDo, app + "fetch", reconcile}, {cacheGet, newClient, app + "clientFor"}, {"time.NewTicker", app + "probe.func1"},
	{"runtime.malg"}, {"lib/queue.(*Q).pump"}, {"k8s.io/client-go/tools/cache.(*Reflector).list"},
}

func anyCurve(t *rapid.T, snapshots int, most float64) curve {
	size := rapid.Float64Range(0, most)
	if rapid.Bool().Draw(t, "straight") {
		return line(size.Draw(t, "first"), size.Draw(t, "step")/10)
	}
	return points(rapid.SliceOfN(size, snapshots, snapshots).Draw(t, "points")...)
}

// anyProgram draws a program with any stacks and figures, of which any snapshot may lack some.
func anyProgram(t *rapid.T) *program {
	n := rapid.IntRange(1, 20).Draw(t, "snapshots")
	p := newProgram(n)
	for _, frames := range rapid.SliceOfN(rapid.SampledFrom(anyStack), 0, 5).Draw(t, "heap") {
		p.heap(anyCurve(t, n, 200), frames...)
	}
	for _, frames := range rapid.SliceOfN(rapid.SampledFrom(anyStack), 0, 3).Draw(t, "goroutines") {
		p.goroutines(anyCurve(t, n, 3000), frames...)
	}
	for _, figure := range rapid.SliceOfN(rapid.Uint8Max(uint8(evidence.Processes)), 0, 12).Draw(t, "figures") {
		p.mib(evidence.Figure(figure), anyCurve(t, n, 900))
	}
	gaps := []func(*evidence.Snapshot){
		func(*evidence.Snapshot) {},
		func(s *evidence.Snapshot) { s.Time = time.Time{} },
		func(s *evidence.Snapshot) { s.Heap = nil },
		func(s *evidence.Snapshot) { s.Goroutines = nil },
		func(s *evidence.Snapshot) { s.Figures = evidence.Figures{} },
	}
	if rapid.Bool().Draw(t, "gappy") {
		for _, s := range p.life.Snapshots {
			rapid.SampledFrom(gaps).Draw(t, "gap")(s)
		}
	}
	return p
}

func TestAnyEvidenceGetsAConsistentDiagnosis(t *testing.T) {
	known := catalogue(t)
	rapid.Check(t, func(t *rapid.T) {
		ev := &evidence.Evidence{}
		for range rapid.IntRange(1, 2).Draw(t, "lifetimes") {
			ev.Lifetimes = append(ev.Lifetimes, anyProgram(t).life)
		}
		ev.Limit = rapid.SampledFrom([]float64{0, 512 * units.MiB}).Draw(t, "limit")
		if rapid.Bool().Draw(t, "sibling") {
			ev.Sibling = &evidence.Evidence{Lifetimes: []*evidence.Lifetime{anyProgram(t).life}}
		}
		d := words.Diagnosis(diagnose.Diagnose(ev, known, diagnose.Options{}), "")
		first, err := json.Marshal(d)
		if err != nil {
			t.Fatalf("%v in %+v", err, d)
		}
		if again, _ := json.Marshal(words.Diagnosis(diagnose.Diagnose(ev, known, diagnose.Options{}), "")); !slices.Equal(first, again) {
			t.Fatalf("two runs differ:\n%s\n%s", first, again)
		}
		settled := d.Verdict == result.Leak || d.Verdict == result.NoLeak
		switch {
		case settled && d.Window.Snapshots < 3:
			t.Fatalf("%d snapshots settle it: %s", d.Window.Snapshots, first)
		case d.Verdict == result.NoLeak && slices.ContainsFunc(d.Findings, func(f result.Finding) bool { return f.Role == result.Cause }):
			t.Fatalf("no leak, yet a cause: %s", first)
		case !settled && !slices.ContainsFunc(d.Next, func(s result.Step) bool { return s.Command != "" }):
			t.Fatalf("no command would settle it: %s", first)
		}
	})
}
