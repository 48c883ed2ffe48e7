package snapshot

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A pattern is memory whose every byte follows from its address.
type pattern struct{}

func (pattern) ReadRanges(dst []byte, ranges []Range) error {
	for _, r := range ranges {
		for addr := r.Addr; addr < r.End(); addr++ {
			dst[0], dst = byte(addr*0x9e3779b97f4a7c15>>56), dst[1:]
		}
	}
	return nil
}

func fill(sink Sink, ranges []Range) error {
	half := len(ranges) / 2
	return errors.Join(
		sink.Copy(ranges[half:], nil), sink.Append(7, []byte("one word")),
		sink.Copy(ranges[:half], nil), sink.Append(7, []byte("one more")), sink.Wait())
}

func save(t rapid.TB, path string, ranges []Range) {
	file, err := CreateFile(path, len(ranges)%2 == 1)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	write(t, file, ranges)
}

func write(t rapid.TB, file *File, ranges []Range) {
	w, err := NewWriter(pattern{}, file)
	if err != nil {
		t.Fatal(err)
	}
	if err := fill(w, ranges); err != nil {
		t.Fatal(err)
	}
	if _, err := w.Finish(Info{PID: 42, Pause: time.Second}); err != nil {
		t.Fatal(err)
	}
}

func TestFilesAndBuffersHoldWhatWasCopiedAndNoMore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "snapshot")
	rapid.Check(t, func(t *rapid.T) {
		var ranges []Range
		var end uint64
		for range rapid.SampledFrom([]int{0, 1, 5, 3 * batchRanges}).Draw(t, "ranges") {
			size := rapid.Uint64Range(1, 100).Draw(t, "size")
			if len(ranges) == 2 {
				size += batchBytes
			}
			ranges, end = append(ranges, Range{end + 8, size}), end+8+size
		}
		save(t, path, ranges)
		defer func() { _ = os.Remove(path) }()
		file, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		buffer, err := NewBuffer(pattern{}, 0)
		if err != nil || fill(buffer, ranges) != nil {
			t.Fatal(err)
		}
		for _, s := range []*Snapshot{file, buffer.Finish(file.Info)} {
			for _, r := range ranges {
				want := make([]byte, r.Len)
				_ = pattern{}.ReadRanges(want, []Range{r})
				if !bytes.Equal(s.Bytes(r.Addr, r.Len), want) || s.Bytes(r.Addr-1, 1) != nil || s.Bytes(r.Addr, r.Len+1) != nil {
					t.Fatalf("%+v is not held exactly", r)
				}
			}
			if string(s.Table(7)) != "one wordone more" || s.PID != 42 || s.Pause != time.Second || s.Copied != Total(ranges) {
				t.Fatalf("got table %q and %+v", s.Table(7), s.Info)
			}
			if err := s.Close(); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestOnlyUnusedBytesAreBlanked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ranges, unused := Merge(someRanges().Draw(t, "ranges")), Merge(someRanges().Draw(t, "unused"))
		left := unused
		for _, r := range ranges {
			data := bytes.Repeat([]byte{1}, int(r.Len))
			left = blank(data, []Range{{r.Addr, r.Len / 2}, {r.Addr + r.Len/2, r.Len - r.Len/2}}, left)
			for i, b := range data {
				if slices.ContainsFunc(unused, func(u Range) bool { return u.Contains(r.Addr + uint64(i)) }) != (b == 0) {
					t.Fatalf("%+v became %v", r, data)
				}
			}
		}
	})
}

func someRanges() *rapid.Generator[[]Range] {
	return rapid.SliceOf(rapid.Custom(func(t *rapid.T) Range {
		return Range{rapid.Uint64Max(100).Draw(t, "addr"), rapid.Uint64Max(20).Draw(t, "len")}
	}))
}

func TestMergedRangesCoverTheSameAddresses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ranges := someRanges().Draw(t, "ranges")
		merged := Merge(slices.Clone(ranges))
		for addr := range uint64(121) {
			covers := func(r Range) bool { return r.Contains(addr) }
			if slices.ContainsFunc(ranges, covers) != slices.ContainsFunc(merged, covers) {
				t.Fatalf("%v differs at %d", merged, addr)
			}
		}
		for i := 1; i < len(merged); i++ {
			if merged[i].Addr <= merged[i-1].End() {
				t.Fatalf("%v is not merged", merged)
			}
		}
	})
}

func smallFile(t *testing.T) (path string, data []byte) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "snapshot")
	save(t, path, []Range{{100, 30}, {200, 30}})
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, data
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	_, data := smallFile(t)
	parse := func(data []byte) error { return (&Snapshot{tables: map[Table][][]byte{}}).parse(data) }
	for i := range data {
		if err := parse(data[:i]); !errors.Is(err, errCut) {
			t.Errorf("cut at %d: %v", i, err)
		}
		changed := slices.Clone(data)
		changed[i] ^= 4
		if parse(changed) == nil {
			t.Errorf("a change at %d went unnoticed", i)
		}
	}
}

func TestErrorsNameTheFileAndTheCause(t *testing.T) {
	path, data := smallFile(t)
	newer := slices.Clone(data)
	newer[len(magic)]++
	for want, content := range map[string][]byte{
		"is empty":            nil,
		"not a heap snapshot": []byte("heap profile: 1: 2"),
		"cut short":           data[:len(data)/2],
		"without a terminal":  bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")),
		"has format 2":        newer,
	} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAFileIsPrivateAndNeverReplaced(t *testing.T) {
	path, data := smallFile(t)
	if stat, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && stat.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", stat, err)
	}
	if _, err := CreateFile(path, false); err == nil {
		t.Error("an existing file was accepted")
	}
	if now, _ := os.ReadFile(path); !bytes.Equal(now, data) {
		t.Error("the existing file changed")
	}
}

func TestASpoolSendsWhatAFileWouldHoldAndLeavesNothing(t *testing.T) {
	ranges := []Range{{100, 3*diskBlock + 7}, {1 << 30, 30}}
	path := filepath.Join(t.TempDir(), "snapshot")
	save(t, path, ranges)
	want, _ := os.ReadFile(path)
	for _, frugal := range []bool{false, true} {
		dir := t.TempDir()
		spool, err := CreateSpool(dir, frugal)
		if err != nil {
			t.Fatal(err)
		}
		write(t, spool, ranges)
		var got bytes.Buffer
		if _, err := spool.WriteTo(&got); err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Errorf("frugal %t: sent %d of %d bytes, %v", frugal, got.Len(), len(want), err)
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 && runtime.GOOS != "windows" {
			t.Errorf("the spool has a name: %v", left)
		}
		spool.Discard()
	}
}
