package holders

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// The file is the first release's snapshot of a stripped program with 500 entries in a global map.
// The sizes are those that that release gave.
func TestASnapshotOfTheFirstReleaseStillOpens(t *testing.T) {
	packed, err := os.Open("testdata/format1.snapshot.gz")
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
	path := filepath.Join(t.TempDir(), "snapshot")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	snap, err := snapshot.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer snap.Close()
	heap, err := goruntime.Decode(snap)
	if err != nil {
		t.Fatal(err)
	}
	r := mustFind(t, heap, Options{Base: heap})
	if h := r.Holders[0]; r.ReachedBytes != 205568 || h.RetainedBytes != 150520 || *h.GrowthBytes != 0 || What(&h) != "500 × *main.item in a map by int" {
		t.Errorf("reached %d bytes, and the first holder is %+v", r.ReachedBytes, h)
	}
}
