package read_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/caulk-dev/caulk/internal/read"
)

func (f files) zip(t *testing.T) []byte {
	t.Helper()
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		entry, err := w.Create(name)
		must(t, err)
		_, err = entry.Write(f[name])
		must(t, err)
	}
	must(t, w.Close())
	return buf.Bytes()
}

func (f files) tar(t *testing.T) []byte {
	t.Helper()
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	must(t, w.AddFS(os.DirFS(f.write(t))))
	must(t, w.Close())
	return buf.Bytes()
}

func TestAnArchiveReadsAsItsFolderWould(t *testing.T) {
	recording := files{
		"rec/" + read.IndexName: []byte(header + entryLine("b", 10, 1) + entryLine("a", 20, 1) + entryLine("c", 30, 2)),
		"rec/b/metrics.txt":     metrics(1), "rec/a/metrics.txt": metrics(2), "rec/c/metrics.txt": metrics(3),
		"rec/c/heap.pb.gz": gzipped(heap(30)), "rec/.d/heap.pb.gz": []byte("half"), "__MACOSX/rec/._a": {0, 5},
	}
	for _, data := range [][]byte{recording.zip(t), gzipped(recording.tar(t)), files{"inner.tar": recording.tar(t)}.zip(t)} {
		checkLayouts(t, map[string]layout{"": {files: files{"attached.txt": data}, want: "m1 m2 | h30+m3"}})
		l := read.NewLoader()
		if l.AddFile(read.File{Name: "standard input", Data: data}); l.Recorded().Target != "pod/web" {
			t.Errorf("target is %q", l.Recorded().Target)
		}
	}
}

func TestOneFilePastALimitRefusesTheWholeRun(t *testing.T) {
	nested := files{"heap": heap(20)}.zip(t)
	for range 8 {
		nested = files{"again.zip": nested}.zip(t)
	}
	for limit, data := range map[string][]byte{
		"limit of 8 archives":      nested,
		"limit of 5,000,000 lines": gzipped(append(bytes.Repeat([]byte("\n"), 5_000_000), 'x')),
		"limit of 300,000 rows":    bytes.Repeat([]byte("1MB 1% 1% 1MB 1% main.f\n"), 300_001),
		"limit of 30,000 tables":   bytes.Repeat([]byte("memory.max:1\n"), 30_001),
	} {
		dir, l := files{"heap-1": heap(10), "bad": data}.write(t), read.NewLoader()
		added := l.AddPath(dir)
		_, err := l.Evidence()
		if err == nil || added == nil || !strings.HasPrefix(err.Error(), filepath.Join(dir, "bad")) || !strings.Contains(err.Error(), limit) {
			t.Errorf("errors are %v and %v, want the file and %q", added, err, limit)
		}
	}
}

func TestTextReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, sample := range []string{deployment, statLines, topTable} {
		want := content(pasted(t, sample))
		wide := "\xff\xfe"
		for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(sample, "\n", "\r\n"))) {
			wide += string([]byte{byte(unit), byte(unit >> 8)})
		}
		for _, variant := range []string{
			wide, "\ufeff" + sample, strings.ReplaceAll(sample, "\n", "\r"), strings.ReplaceAll(sample, "\n", " \t\n"),
			strings.ReplaceAll(sample, "\n", "\n\n"), strings.TrimSuffix(sample, "\n"), "\x1b[32m" + sample + "\x1b[0m", string(gzipped([]byte(sample))),
		} {
			if e, err := paste(variant); err != nil || content(e) != want {
				t.Errorf("%q gives %+v, %v; want %s", variant, e, err, want)
			}
		}
	}
}
