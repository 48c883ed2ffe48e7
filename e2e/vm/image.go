package vm

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// An Image is a container image of one layer.
type Image struct {
	Name, User string
	// Entrypoint is one of the programs.
	Entrypoint []string
	// Programs has, by its name in /bin, the path of each.
	Programs map[string]string
	// Shell adds BusyBox, and a /tmp.
	Shell bool
}

// archive returns the image as docker save would.
func (i Image) archive(t testing.TB) []byte {
	t.Helper()
	layer := newTar(t)
	layer.add(&tar.Header{Name: "bin/", Typeflag: tar.TypeDir, Mode: 0o755}, nil)
	programs := maps.Collect(maps.All(i.Programs))
	if i.Shell {
		programs["busybox"] = busybox(t)
		layer.add(&tar.Header{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777}, nil)
		for _, name := range []string{"sh", "sleep", "rm", "uname", "head", "chmod"} {
			layer.add(&tar.Header{Name: "bin/" + name, Typeflag: tar.TypeSymlink, Linkname: "busybox"}, nil)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		data, err := os.ReadFile(programs[name])
		must(t, err)
		layer.add(&tar.Header{Name: "bin/" + name, Mode: 0o755}, data)
	}
	files := layer.bytes()

	image := newTar(t)
	image.add(&tar.Header{Name: "layer.tar"}, files)
	image.add(&tar.Header{Name: "config.json"}, fmt.Appendf(nil,
		`{"architecture":"amd64","os":"linux","config":{"User":%q,"Env":["PATH=/bin"],"Entrypoint":["%s"]},"rootfs":{"type":"layers","diff_ids":["sha256:%x"]}}`,
		i.User, strings.Join(i.Entrypoint, `","`), sha256.Sum256(files)))
	image.add(&tar.Header{Name: "manifest.json"}, fmt.Appendf(nil, `[{"Config":"config.json","RepoTags":[%q],"Layers":["layer.tar"]}]`, i.Name))
	return image.bytes()
}

type tarFile struct {
	t      testing.TB
	buffer bytes.Buffer
	writer *tar.Writer
}

func newTar(t testing.TB) *tarFile {
	f := &tarFile{t: t}
	f.writer = tar.NewWriter(&f.buffer)
	return f
}

func (f *tarFile) add(header *tar.Header, data []byte) {
	header.Size = int64(len(data))
	must(f.t, f.writer.WriteHeader(header))
	_, err := f.writer.Write(data)
	must(f.t, err)
}

func (f *tarFile) bytes() []byte {
	must(f.t, f.writer.Close())
	return f.buffer.Bytes()
}
