package holders

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

func gunzip(t *testing.T, name string) string {
	t.Helper()
	var data bytes.Buffer
	path := filepath.Join(t.TempDir(), "snapshot")
	packed, unread := os.ReadFile(name)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		_, err = data.ReadFrom(unpacked)
	}
	if err := errors.Join(unread, err, os.WriteFile(path, data.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// The file is the first release's snapshot of a stripped program with 500 entries in a global map.
// The sizes are those that that release gave.
func TestASnapshotOfTheFirstReleaseStillOpens(t *testing.T) {
	snap, err := snapshot.Open(gunzip(t, "testdata/format1.snapshot.gz"))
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
