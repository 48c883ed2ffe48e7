package goruntime

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// Save is Capture that writes a new file of mode 0600 in little memory. A failure leaves no file.
func Save(ctx context.Context, pid int, maxPause time.Duration, path string) (snapshot.Info, error) {
	file, info, err := saving{dir: filepath.Dir(path), create: func(frugal bool) (*snapshot.File, error) {
		return snapshot.CreateFile(path, frugal)
	}}.run(ctx, pid, maxPause)
	if err != nil {
		return info, err
	}
	if err = file.Close(); err != nil {
		file.Discard()
	}
	return info, err
}

// Stream is Save to a writer. The snapshot waits in a temporary file until the process runs again, so
// a slow writer does not lengthen the pause. If frugal is set it spares memory even where there is room.
func Stream(ctx context.Context, pid int, maxPause time.Duration, w io.Writer, frugal bool) (snapshot.Info, error) {
	file, info, err := saving{dir: os.TempDir(), frugal: frugal, create: func(frugal bool) (*snapshot.File, error) {
		return snapshot.CreateSpool(os.TempDir(), frugal)
	}}.run(ctx, pid, maxPause)
	if err != nil {
		return info, err
	}
	defer file.Discard()
	_, err = file.WriteTo(w)
	return info, err
}

// A saving is a capture into a file in dir.
type saving struct {
	dir    string
	frugal bool
	create func(frugal bool) (*snapshot.File, error)
}

func (s saving) run(ctx context.Context, pid int, maxPause time.Duration) (_ *snapshot.File, info snapshot.Info, _ error) {
	t, err := openTarget(pid, s.frugal)
	if err != nil {
		return nil, info, err
	}
	defer t.close()
	expected := t.plan()
	if snapshot.InMemory(s.dir) {
		if err := t.guard.check(expected, s.dir+" is kept in memory, so save to a disk (TMPDIR, for --save -), "); err != nil {
			return nil, info, err
		}
	}
	file, err := s.create(t.frugal || t.guard.isTight(expected))
	if err != nil {
		return nil, info, err
	}
	writer, err := snapshot.NewWriter(t.process, file)
	if err == nil {
		info, err = t.capture(ctx, maxPause, writer)
	}
	if err == nil {
		info, err = writer.Finish(info)
	}
	if err != nil {
		file.Discard()
		return nil, info, err
	}
	return file, info, nil
}
