//go:build amd64 || arm64

package holders

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

// captureTwice returns the child's heap before and after one step. go test strips its binaries.
func captureTwice(t *testing.T) (heaps [2]*goruntime.Heap) {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), childVariable+"=1", "GOMAXPROCS=2")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	lines := bufio.NewScanner(out)
	for i := range heaps {
		if !lines.Scan() {
			t.Fatal("the child ended")
		}
		snap, err := goruntime.Capture(t.Context(), cmd.Process.Pid, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = snap.Close() })
		if heaps[i], err = goruntime.Decode(snap); err != nil {
			t.Fatal(err)
		}
		if i == 0 {
			_, _ = fmt.Fprintln(in)
		}
	}
	return heaps
}

func route(h evidence.Holder) string { return strings.Join(h.Path, " → ") }

func listing(r *Report) string {
	var text strings.Builder
	for _, h := range r.Holders {
		fmt.Fprintf(&text, "\n%d %s: %s", h.RetainedBytes, What(&h), route(h))
	}
	return text.String()
}

// theOne fails unless exactly one holder fits.
func theOne(t *testing.T, r *Report, fits func(evidence.Holder) bool) evidence.Holder {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(r.Holders), func(h evidence.Holder) bool { return !fits(h) })
	if len(found) != 1 {
		t.Fatalf("%d holders fit in:%s", len(found), listing(r))
	}
	return found[0]
}

func withEntries(n uint64) func(evidence.Holder) bool {
	return func(h evidence.Holder) bool { return h.Pile.Entries == n }
}

func inField(field string) func(evidence.Holder) bool {
	return func(h evidence.Holder) bool { return strings.HasPrefix(h.Path[len(h.Path)-1], field+" ") }
}

func TestTheHoldersOfAProgram(t *testing.T) {
	heaps := captureTwice(t)
	before, after := mustFind(t, heaps[0], Options{}), mustFind(t, heaps[1], Options{Base: heaps[0]})

	t.Run("a receiver's fields have their names, types, changes and storing methods", func(t *testing.T) {
		for _, want := range []struct {
			field, what, keeper string
			growth              int64
			lost                uint64
		}{
			{".deletedPods", "2,100 × *holders.pod in a sync.Map by string", "noteDeleted", stepEntries, 0},
			{".leases", "2,000 × *holders.pod in a sync.Map by int", "noteLease", 0, 0},
			{".history", "2,100 × *holders.pod in a slice", "log", stepEntries, 0},
			{".byName", "2,000 × *holders.pod in a map by string", "index", 0, 0},
			{".recent", "2,000 × *holders.pod in a map by string", "remember", 0, stepEntries},
		} {
			h := theOne(t, after, inField(want.field))
			if What(&h) != want.what || h.Path[1] != "*holders.controller in holders.(*controller).run" {
				t.Errorf("%s is %s, at %s", want.field, What(&h), route(h))
			}
			// A few keys may be given the address and the tag of one that has gone.
			if p := h.Pile; p.EntriesGrowth == nil || *p.EntriesGrowth != want.growth || p.EntriesLost == nil || *p.EntriesLost > want.lost || *p.EntriesLost < want.lost*9/10 {
				t.Errorf("%s: got %+v, want %+v", want.field, p, want)
			}
			if len(h.StoredAt) != 1 || !strings.HasSuffix(h.StoredAt[0].Function, "(*controller)."+want.keeper) || h.StoredAt[0].Line == 0 {
				t.Errorf("%s is stored at %+v", want.field, h.StoredAt)
			}
		}
	})
	t.Run("only a send that uses its field is taken to fill a channel", func(t *testing.T) {
		if h := theOne(t, before, inField(".queue")); len(h.StoredAt) != 1 || !strings.HasSuffix(h.StoredAt[0].Function, "(*pump).push") {
			t.Errorf("the queue is stored at %+v", h.StoredAt)
		}
		if h := theOne(t, before, inField(".backlog")); len(h.StoredAt) != 0 {
			t.Errorf("the backlog is stored at %+v", h.StoredAt)
		}
	})
	t.Run("a method tells the type of its receiver, on the heap or on the stack", func(t *testing.T) {
		for more, want := range map[uint64]string{
			5: "*holders.pair in holders.(*pair).wait → .right map[int]*holders.pod",
			6: ".right map[int]*holders.pod in holders.pair.waitAsCopy",
			7: "map[int]*holders.pod in holders.pair.waitAsCopy",
			8: ".left map[int]*holders.pod in holders.(*pair).wait",
		} {
			if got := strings.Join(theOne(t, before, withEntries(startEntries+more)).Path[1:], " → "); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
	t.Run("a field that was split off its receiver is a guess, made only if nothing else could be it", func(t *testing.T) {
		for more, want := range map[uint64]string{
			9:  ".pods? map[int]*holders.pod in holders.handle.wait",
			10: "map[int]*holders.pod in holders.handle.wait",
			11: "map[int]*holders.pod in holders.handle.wait",
		} {
			if got := strings.Join(theOne(t, before, withEntries(startEntries+more)).Path[1:], " → "); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
	t.Run("a map that a goroutine is in the middle of is one holder", func(t *testing.T) {
		for _, entries := range []uint64{startEntries + 2, startEntries + 3} {
			if h := theOne(t, before, withEntries(entries)); h.RetainedBytes < entries*512 {
				t.Errorf("%s has only %d bytes in:%s", What(&h), h.RetainedBytes, listing(before))
			}
		}
	})
	t.Run("a cache with a map and a list is counted by its map", func(t *testing.T) {
		theOne(t, before, func(h evidence.Holder) bool { return What(&h) == "*holders.lru with 2,001 entries in .items" })
	})
	t.Run("a path avoids a pool, however short the way through it", func(t *testing.T) {
		if h := theOne(t, before, withEntries(startEntries+4)); strings.Contains(route(h), syncPool) {
			t.Errorf("got %s", route(h))
		}
	})
	t.Run("a holder whose path changed has not grown", func(t *testing.T) {
		was, is := theOne(t, before, withEntries(startEntries+4)), theOne(t, after, withEntries(startEntries+4))
		if route(was) == route(is) || *is.GrowthBytes != 0 || !reflect.DeepEqual(is.Pile.EntriesGrowth, new(int64)) {
			t.Errorf("from %s to %s it grew by %d", route(was), route(is), *is.GrowthBytes)
		}
	})
	t.Run("the holders' growth is the heap's", func(t *testing.T) {
		rest := int64(after.ReachedBytes) - int64(before.ReachedBytes)
		for _, h := range after.Holders {
			rest -= *h.GrowthBytes
		}
		if max(rest, -rest) > smallestHolder {
			t.Errorf("%d bytes of growth are in no holder", rest)
		}
	})
	t.Run("objects are not counted as a type for having its size", func(t *testing.T) {
		for _, h := range before.Holders {
			if h.Pile.Type == "*holders.store" && h.Pile.Entries > stores {
				t.Errorf("got %s", What(&h))
			}
		}
	})
	t.Run("layouts tell the same types as pointers do", func(t *testing.T) {
		if got := auditRecognition(t, heaps[0]); got.sure < 10 || len(got.wrong) > 0 {
			t.Errorf("got %+v", got)
		}
	})
}
