package record

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/read"
)

// A heapRig is a recording whose program's heap snapshots are of one size.
type heapRig struct {
	*Heaps
	t            *testing.T
	size, copies int
	peak         int64
}

func newHeapRig(t *testing.T, budget int64, size int) *heapRig {
	t.Helper()
	folder, err := Open(filepath.Join(t.TempDir(), "recording"), "target")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = folder.Close() })
	folder.Budget = budget
	r := &heapRig{t: t, size: size}
	r.Heaps = folder.KeepHeaps(func(w io.Writer) error {
		r.copies++
		_, err := w.Write(make([]byte, r.size))
		r.peak = max(r.peak, heapsSize(r.dir))
		return err
	})
	return r
}

func (r *heapRig) sample(lifetime int, after time.Duration, percentOfLimit int) error {
	return r.After(Snapshot{
		Entry: read.IndexEntry{Time: time.Unix(1e9, 0).Add(after), Lifetime: lifetime},
		Files: []read.File{
			{Name: "memory.max", Data: []byte("104857600\n")},
			{Name: "memory.stat", Data: fmt.Appendf(nil, "anon %d\nfile 0\nshmem 0\nactive_file 0\ninactive_file 0\n", percentOfLimit<<20)},
		},
	})
}

func (r *heapRig) want(err error, copies int, names string) {
	r.t.Helper()
	files, _ := os.ReadDir(r.dir)
	var got []string
	for _, file := range files {
		got = append(got, strings.TrimSuffix(file.Name(), ".snapshot"))
	}
	if err != nil || r.copies != copies || strings.Join(got, " ") != names {
		r.t.Fatalf("after %d copies and %v there are %v; want %d and %s", r.copies, err, got, copies, names)
	}
}

func TestTheFirstTheLatestAndTheHeapNearTheLimitAreKept(t *testing.T) {
	r := newHeapRig(t, 100<<20, 1<<20)
	r.want(r.sample(1, 0, 10), 1, "run1-first")
	r.want(r.sample(1, time.Minute, 20), 1, "run1-first")
	r.want(r.sample(1, time.Hour, 30), 2, "run1-first run1-latest")
	r.want(r.sample(1, 61*time.Minute, 90), 3, "run1-first run1-near-limit")
	r.want(r.sample(1, 62*time.Minute, 95), 3, "run1-first run1-near-limit")
	r.want(r.sample(2, 63*time.Minute, 10), 4, "run1-first run1-near-limit run2-first")
	r.want(r.sample(3, 64*time.Minute, 10), 5, "run1-first run1-near-limit run3-first")
	r.want(r.sample(3, 65*time.Minute, 90), 6, "run3-first run3-near-limit")
	r.want(r.Finish(), 7, "run3-first run3-latest run3-near-limit")
}

func TestHeapsStayWithinHalfTheBudget(t *testing.T) {
	const budget = 5 << 20
	r := newHeapRig(t, budget, 1<<20)
	r.want(r.sample(1, 0, 10), 1, "run1-first")
	r.want(r.sample(1, time.Hour, 10), 2, "run1-first run1-latest")
	r.want(r.sample(1, 2*time.Hour, 10), 3, "run1-first run1-latest")

	r.size = 2 << 20
	if err := r.sample(1, 3*time.Hour, 10); !errors.Is(err, errHeapOverBudget) {
		t.Errorf("got %v", err)
	}
	// The program is not stopped again for a snapshot that cannot be kept.
	r.want(errors.Join(r.sample(1, 5*time.Hour, 10), r.Finish()), 4, "run1-first")
	if r.peak > budget/2 {
		t.Errorf("they took %d bytes", r.peak)
	}
}
