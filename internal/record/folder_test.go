package record

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/collect/endpoint"
	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read"
	"github.com/caulk-dev/caulk/internal/report/words"
)

const target = "http://program:6060"

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// recordOne opens dir, adds a snapshot of a process with the given start time, and closes it.
func recordOne(t *testing.T, dir string, started int) {
	t.Helper()
	folder := must(Open(dir, target))
	tr := newTrial(Schedule{Every: time.Second}, func(context.Context, int) collect.Sample { return startedAt(started) })
	tr.Sink, tr.After = folder.Add, folder.Last()
	must(tr.Run(t.Context()))
	check(folder.Close())
}

// wantLifetimes checks the index, and that it lists exactly what the folder holds.
func wantLifetimes(t *testing.T, dir string, want ...int) {
	t.Helper()
	data := must(os.ReadFile(filepath.Join(dir, read.IndexName)))
	index := must(read.ParseIndex(data))
	var got []int
	wantNames := []string{lockName}
	for _, entry := range index.Entries {
		got, wantNames = append(got, entry.Lifetime), append(wantNames, entry.Name)
	}
	if !slices.Equal(got, want) || bytes.Count(data, []byte("\n")) != len(want)+1 {
		t.Errorf("index:\n%swant lifetimes %v", data, want)
	}
	if wantNames = append(wantNames, read.IndexName); !slices.Equal(names(dir), wantNames) {
		t.Errorf("folder holds %v, want %v", names(dir), wantNames)
	}
}

func names(dir string) []string { return must(fs.Glob(os.DirFS(dir), "*")) }

func wantRefusal(t *testing.T, dir, target, phrase string) {
	t.Helper()
	before := names(dir)
	if _, err := Open(dir, target); err == nil || !strings.Contains(err.Error(), phrase) || !strings.Contains(err.Error(), dir) {
		t.Errorf("Open = %v, want the folder and %q", err, phrase)
	}
	if !slices.Equal(names(dir), before) {
		t.Errorf("the folder changed from %v to %v", before, names(dir))
	}
}

func TestALiveDiagnosisAndThatOfItsRecordingAgree(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		for range 50 {
			go func(held []byte) { <-release; runtime.KeepAlive(held) }(make([]byte, 64<<10))
		}
		fmt.Fprintf(w, "go_goroutines %d\n", runtime.NumGoroutine())
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	source := must(endpoint.New(must(endpoint.ParseAddress(server.URL)), endpoint.Options{}))
	defer source.Close()

	const snapshots = 6
	dir := t.TempDir()
	folder, live := must(Open(dir, server.URL)), read.NewLoader()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	tr := newTrial(Schedule{For: Forever, Every: time.Millisecond}, nil)
	tr.Source = source
	tr.Sink = func(s Snapshot) error {
		check(Load(live)(s))
		return folder.Add(s)
	}
	tr.Progress = func(tally Tally) {
		if tally.Taken == snapshots {
			stop()
		}
	}
	must(tr.Run(ctx))
	recorded := read.NewLoader()
	check(recorded.AddPath(dir)) // While the recorder still has it open.
	check(folder.Close())

	want, got := must(live.Evidence()), must(recorded.Evidence())
	if len(got.Lifetimes) != 1 || len(got.Lifetimes[0].Snapshots) != snapshots || recorded.Recorded().Target != server.URL {
		t.Fatalf("read %+v of target %s", got, recorded.Recorded().Target)
	}
	sameButForPaths := cmp.Options{
		cmpopts.IgnoreTypes(evidence.Origin{}),
		cmpopts.IgnoreFields(evidence.Snapshot{}, "Name"),
		cmpopts.EquateComparable(evidence.Figures{}),
	}
	if diff := cmp.Diff(want, got, sameButForPaths); diff != "" {
		t.Errorf("evidence (-live +recorded):\n%s", diff)
	}
	known := must(catalog.Load())
	if diff := cmp.Diff(words.Diagnosis(diagnose.Diagnose(want, known, diagnose.Options{}), ""), words.Diagnosis(diagnose.Diagnose(got, known, diagnose.Options{}), "")); diff != "" {
		t.Errorf("diagnosis (-live +recorded):\n%s", diff)
	}
}

func TestRecordingAgainResumesAndSeesARestartInBetween(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "recording")
	for _, started := range []int{1000, 1000, 2000, 2000} {
		recordOne(t, dir, started)
	}
	wantLifetimes(t, dir, 1, 1, 2, 2)
}

func TestACrashInTheMiddleOfWritingLosesNoWholeSnapshot(t *testing.T) {
	for _, share := range []float64{0, 0.5, 0.999} {
		dir := t.TempDir()
		index := filepath.Join(dir, read.IndexName)
		recordOne(t, dir, 1000)
		before := must(os.Stat(index)).Size()
		recordOne(t, dir, 2000)
		line := must(os.Stat(index)).Size() - before
		check(os.Truncate(index, before+int64(share*float64(line))))
		check(os.MkdirAll(filepath.Join(dir, partialPrefix+"x", "heap.pb.gz"), dirMode))

		recordOne(t, dir, 2000)
		wantLifetimes(t, dir, 1, 2, 2)
	}
}

func TestASnapshotThatCannotBeWrittenLeavesNoTrace(t *testing.T) {
	dir := t.TempDir()
	recordOne(t, dir, 1000)
	folder := must(Open(dir, target))
	files := []read.File{{Name: "metrics.txt"}, {Name: "no/such/folder"}}
	if err := folder.Add(Snapshot{Entry: read.IndexEntry{Name: "later"}, Files: files}); err == nil {
		t.Error("Add succeeded")
	}
	check(folder.Close())
	wantLifetimes(t, dir, 1)
}

func TestASecondRecorderOrAnotherTargetIsRefused(t *testing.T) {
	dir := t.TempDir()
	recordOne(t, dir, 1000)
	first := must(Open(dir, target))
	wantRefusal(t, dir, target, "another caulk is recording")
	check(first.Close())
	wantRefusal(t, dir, "http://other:6060", "is a recording of "+target)

	recordOne(t, dir, 1000)
	wantLifetimes(t, dir, 1, 1)
}

func TestAFolderWithOtherContentIsLeftAlone(t *testing.T) {
	for _, test := range []struct{ name, content, want string }{
		{"notes.txt", "mine", "is not a recording"},
		{read.IndexName, `{"mine":1}`, "no header"},
		{read.IndexName, `{"mine":1}` + "\n", "not the header"},
		{read.IndexName, `{"format":"caulk-recording","version":99}` + "\n", "newer caulk"},
	} {
		dir := t.TempDir()
		check(os.WriteFile(filepath.Join(dir, test.name), []byte(test.content), fileMode))
		wantRefusal(t, dir, target, test.want)
	}
}

func TestAFreshVolumeCountsAsEmpty(t *testing.T) {
	dir := t.TempDir()
	check(os.Mkdir(filepath.Join(dir, "lost+found"), dirMode))
	recordOne(t, dir, 1000)
	if !slices.Contains(names(dir), read.IndexName) {
		t.Errorf("folder holds %v", names(dir))
	}
}

func TestATargetThatNeverAnsweredLeavesNoFolder(t *testing.T) {
	parent := t.TempDir()
	check(must(Open(filepath.Join(parent, "recording"), "http://typo")).Close())
	if left := names(parent); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestARecordingIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	dir := filepath.Join(t.TempDir(), "recording")
	recordOne(t, dir, 1000)
	check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if mode := must(entry.Info()).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has mode %v", path, mode)
		}
		return err
	}))
}
