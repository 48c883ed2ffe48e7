package read_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/read"
)

const header = `{"format":"caulk-recording","version":1,"target":"pod/web","later":true}` + "\n"

func entryLine(name string, seconds, lifetime int) string {
	line, err := json.Marshal(read.IndexEntry{Name: name, Time: at(seconds), Lifetime: lifetime})
	if err != nil {
		panic(err)
	}
	return string(line) + "\n"
}

func TestTheIndexGivesTimesAndLifetimes(t *testing.T) {
	dir := files{
		read.IndexName: []byte(header + entryLine("b", 10, 1) + entryLine("thinned", 15, 1) + entryLine("a", 20, 1) +
			entryLine("c", 30, 2) + `{"name":"d","ti`),
		"b/metrics.txt": metrics(1), "a/metrics.txt": metrics(2), "c/metrics.txt": metrics(3),
		"d/heap.pb.gz": heap(40), "d/metrics.txt": metrics(4),
		".e/heap.pb.gz": []byte("half"),
	}.write(t)
	for _, path := range []string{dir, filepath.Join(dir, read.IndexName)} {
		l := read.NewLoader()
		must(t, l.AddPath(path))
		e := evidenceOf(t, l)
		expect(t, e, "m1 m2 | m3 h40+m4")
		if s := e.Lifetimes[0].Snapshots[1]; s.Name != "a" || !s.Time.Equal(at(20)) || l.Recorded().Target != "pod/web" {
			t.Errorf("snapshot %q at %v, of %q", s.Name, s.Time, l.Recorded().Target)
		}
	}
}

func TestLiveSnapshotsGiveTheEvidenceOfTheirRecording(t *testing.T) {
	live, index, recording := read.NewLoader(), header, files{}
	for i := 1; i <= 6; i++ {
		entry := read.IndexEntry{Name: fmt.Sprint("s", i), Time: at(10 * i).Local(), Lifetime: 1 + i/4}
		snapshot := []read.File{
			{Name: "metrics.txt", Data: metrics(i)}, {Name: "heap.pb.gz", Data: gzipped(heap(10*i + 1))},
			{Name: "goroutine.pb.gz", Data: goroutines(10*i + 2)}, {Name: "broken", Data: nil},
		}
		live.AddSnapshot(entry, snapshot)
		index += entryLine(entry.Name, 10*i, entry.Lifetime)
		for _, f := range snapshot {
			recording[filepath.Join(entry.Name, f.Name)] = f.Data
		}
	}
	recording[read.IndexName] = []byte(index)
	t.Chdir(recording.write(t))

	got, want := evidenceOf(t, live), loadPaths(t, ".")
	expect(t, got, "h11+g12+m1 h21+g22+m2 h31+g32+m3 | h41+g42+m4 h51+g52+m5 h61+g62+m6", "is empty")
	if !reflect.DeepEqual(got, want) {
		t.Error("live evidence differs from that of the recording")
	}
}

func TestTwoRecordingsSideBySideAreKeptApart(t *testing.T) {
	expect(t, loadPaths(t, files{
		"a/index.jsonl": []byte(header + entryLine("1", 10, 1) + entryLine("2", 20, 1)),
		"b/index.jsonl": []byte(header + entryLine("1", 11, 1) + entryLine("2", 21, 1)),
		"a/1/m":         metrics(1), "a/2/m": metrics(2), "b/1/m": metrics(3), "b/2/m": metrics(4),
	}.write(t)), "m1 m2 | m3 m4", "side by side")
}

func TestANewerRecordingIsRefused(t *testing.T) {
	dir := files{read.IndexName: []byte(`{"format":"caulk-recording","version":2,"target":{}}` + "\n"), "1/heap": heap(10)}.write(t)
	err := read.NewLoader().AddPath(dir)
	if !errors.Is(err, read.ErrNewerIndex) || !strings.Contains(err.Error(), dir) || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("error is %v", err)
	}
}

func TestADamagedIndexLosesNoSnapshot(t *testing.T) {
	dir := files{read.IndexName: []byte("{}\n"), "1/heap": heap(10), "2/heap": heap(20)}.write(t)
	expect(t, loadPaths(t, dir), "h10 h20", "read without its index")
}

func TestAnIndexCutAnywhereKeepsItsWholeLines(t *testing.T) {
	whole := header + entryLine("a", 10, 1) + entryLine("b", 20, 2)
	for size := range len(whole) + 1 {
		index, err := read.ParseIndex([]byte(whole[:size]))
		if want := max(strings.Count(whole[:size], "}")-1, 0); err != nil || len(index.Entries) != want {
			t.Fatalf("cut at %d: %+v, %v; want %d entries", size, index, err, want)
		}
	}
}

func TestBadFilesAmongGoodOnesAreFewWarnings(t *testing.T) {
	f := files{"heap-1": heap(10), "heap-2": gzipped(heap(20))[:30], "heap-3": heap(30)}
	for i := range 40 {
		f[fmt.Sprintf("notes-%02d.json", i)], f[fmt.Sprintf("metrics-%02d.json", i)] = []byte("{}"), []byte("{}")
	}
	dir := f.write(t)
	must(t, os.Symlink("nowhere", filepath.Join(dir, "dangling")))
	expect(t, loadPaths(t, dir), "h10 h30", "dangling: no such file", "heap-2: the gzip data is cut short", "and 77 more")
}

func TestAPathGivenTwiceCountsOnce(t *testing.T) {
	dir := files{"m-1": metrics(1), "m-2": metrics(2)}.write(t)
	must(t, os.Symlink(dir, filepath.Join(dir, "loop")))
	must(t, os.Symlink("m-2", filepath.Join(dir, "newest")))
	t.Chdir(dir)
	expect(t, loadPaths(t, "m-1", dir, ".", "./m-2"), "m1 m2")
}

func TestNothingToReadIsAnErrorThatNamesThePath(t *testing.T) {
	dir, l := t.TempDir(), read.NewLoader()
	missing := filepath.Join(dir, "missing")
	if err := l.AddPath(missing); !errors.Is(err, os.ErrNotExist) || !strings.HasPrefix(err.Error(), missing+": ") {
		t.Errorf("error is %v", err)
	}
	must(t, l.AddPath(dir))
	if _, err := l.Evidence(); err == nil || !strings.HasPrefix(err.Error(), dir+": the folder holds no") {
		t.Errorf("error is %v", err)
	}
}

func FuzzIndex(f *testing.F) {
	f.Add([]byte(header + entryLine("a", 10, 1) + entryLine("b", 20, 2) + `{"name":"c","ti`))
	f.Fuzz(func(t *testing.T, data []byte) {
		index, err := read.ParseIndex(data)
		if len(index.Entries) > 0 && (err != nil || index.Header.Format != read.IndexFormat) {
			t.Fatalf("%+v, %v", index, err)
		}
	})
}

// FuzzIndexedFolder checks that snapshots are read whatever the index beside them says.
func FuzzIndexedFolder(f *testing.F) {
	f.Add([]byte(header + entryLine("a", 10, 1) + entryLine("b", 20, 2)))
	f.Fuzz(func(t *testing.T, data []byte) {
		dir := files{read.IndexName: data, "a/heap": heap(10), "b/heap": heap(20)}.write(t)
		l := read.NewLoader()
		if err := l.AddPath(dir); err != nil {
			if !errors.Is(err, read.ErrNewerIndex) {
				t.Fatal(err)
			}
			return
		}
		if e, err := l.Evidence(); err != nil || len(e.Lifetimes) == 0 {
			t.Fatalf("%+v, %v", e, err)
		}
	})
}
