package read

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
)

func heapSnapshot(t *testing.T) []byte {
	t.Helper()
	packed, err := os.Open("../heap/holders/testdata/format1.snapshot.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(unpacked)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAHeapSnapshotInAFolderGivesHoldersAndOneThatIsCutAWarning(t *testing.T) {
	dir, data := t.TempDir(), heapSnapshot(t)
	for name, content := range map[string][]byte{"whole": data, "cut": data[:len(data)/2]} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	loader := NewLoader()
	if err := loader.AddPath(dir); err != nil {
		t.Fatal(err)
	}
	for range 2 { // Asking again changes nothing.
		ev, err := loader.Evidence()
		if err != nil {
			t.Fatal(err)
		}
		if len(ev.Lifetimes) != 1 || ev.Lifetimes[0].Holdings.Holders[0].Pile.Entries != 500 || len(ev.Warnings) != 1 || !strings.Contains(ev.Warnings[0].Message, "cut short") {
			t.Fatalf("got %+v", ev)
		}
	}
}

func TestHoldersGoToTheLifetimeOfTheirProcess(t *testing.T) {
	at := func(minutes int) time.Time { return time.Unix(1e9+60*int64(minutes), 0) }
	life := func(started, first time.Time) *evidence.Lifetime {
		return &evidence.Lifetime{Started: started, Snapshots: []*evidence.Snapshot{{Time: first}}}
	}
	for name, c := range map[string]struct {
		others       []*evidence.Lifetime
		count, index int
	}{
		"the same start":             {[]*evidence.Lifetime{life(at(10).Add(time.Second), at(11)), life(at(30), at(31))}, 2, 0},
		"no start, and seen since":   {[]*evidence.Lifetime{life(time.Time{}, at(11))}, 1, 0},
		"no start, and seen earlier": {[]*evidence.Lifetime{life(time.Time{}, at(5))}, 2, 1},
		"between two other runs":     {[]*evidence.Lifetime{life(at(0), at(1)), life(at(30), at(31))}, 3, 1},
	} {
		l := NewLoader()
		l.heaps.runs = []heldRun{{life(at(10), at(20)), &evidence.Holdings{Taken: at(20)}}}
		if got := l.addHoldings(c.others); len(got) != c.count || got[c.index].Holdings == nil {
			t.Errorf("%s: got %d lifetimes, and want the holders in number %d of %d", name, len(got), c.index, c.count)
		}
	}
}
