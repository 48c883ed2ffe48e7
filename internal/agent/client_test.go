package agent

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/collect/memory"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

func frame(kind frameKind, body string) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte{byte(kind)}, uint32(len(body))), body...)
}

// readFrom greets an agent that then sends answer, and asks it for a reading.
func readFrom(answer []byte, add func(goruntime.Record)) error {
	c, err := Greet(bytes.NewReader(slices.Concat(frame(frameOutcome, `{"protocol":1}`), answer)), io.Discard)
	if err == nil {
		_, err = c.Read(add)
	}
	return err
}

func TestWhatNoAgentWouldSendIsRefused(t *testing.T) {
	files := func(list string) []byte { return frame(frameOutcome, `{"protocol":1,"sample":{"Files":[`+list+`]}}`) }
	for name, test := range map[string]struct {
		answer []byte
		want   error
	}{
		"a process's files":       {files(`{"Name":"status"},{"Name":"memory.stat"}`), nil},
		"a path":                  {files(`{"Name":"../index.jsonl"}`), errNonsense},
		"a file twice":            {files(`{"Name":"status"},{"Name":"status"}`), errNonsense},
		"a frame of 4 GiB":        {[]byte{'r', 0xff, 0xff, 0xff, 0xff}, errNonsense},
		"a shell's words":         {[]byte("sh: head: not found\n"), errNonsense},
		"a piece of a snapshot":   {frame(frameData, "x"), errNonsense},
		"a record that is broken": {frame(frameRecord, "{"), errNonsense},
		"another version":         {frame(frameOutcome, `{"protocol":2}`), errProtocol},
		"half a frame":            {frame(frameRecord, "{}")[:6], ErrLink},
		"the target's end":        {frame(frameOutcome, `{"protocol":1,"problem":{"exited":true}}`), snapshot.ErrExited},
	} {
		if err := readFrom(test.answer, func(goruntime.Record) {}); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestASnapshotArrivesWholeOrIsRefused(t *testing.T) {
	heap := make([]byte, 5*pieceSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(heap[:2*pieceSize])
	var link bytes.Buffer
	s := &server{out: bufio.NewWriter(&link)}
	s.finish(outcome{}, s.sendPacked(func(w io.Writer) error {
		_, err := w.Write(heap)
		return err
	}))
	sent, done := link.Bytes(), frame(frameOutcome, `{"protocol":1}`)
	if len(sent) > len(heap)/2 {
		t.Errorf("%d bytes were sent for %d, of which most are zero", len(sent), len(heap))
	}
	damaged := slices.Clone(sent)
	damaged[100]++
	_, closed := io.Pipe()
	_ = closed.Close()
	var got bytes.Buffer
	for name, test := range map[string]struct {
		answer []byte
		to     io.Writer
		want   error
	}{
		"whole":              {sent, &got, nil},
		"damaged":            {damaged, io.Discard, errNonsense},
		"empty":              {done, io.Discard, errNonsense},
		"cut by the agent":   {slices.Concat(sent[:frameHeaderSize+pieceSize], done), io.Discard, errNonsense},
		"cut by the link":    {sent[:pieceSize], io.Discard, ErrLink},
		"with nowhere to go": {sent, closed, io.ErrClosedPipe},
	} {
		c := &Client{in: bufio.NewReader(bytes.NewReader(test.answer)), out: io.Discard}
		if _, err := c.Capture(time.Second, test.to); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
	if !bytes.Equal(got.Bytes(), heap) {
		t.Error("the snapshot has changed on its way")
	}
}

func FuzzReading(f *testing.F) {
	f.Add(`{"call":{"pc":7,"function":"main.f"}}`, `{"bucket":{"stack":[7],"size":8,"published":{"allocated":1}}}`,
		`{"summary":{"sample_rate":1,"go_version":"go1.26","profile":{"time":"2026-01-01T00:00:00Z"}}}`)
	f.Fuzz(func(_ *testing.T, first, second, third string) {
		var files memory.Assembler
		answer := slices.Concat(frame(frameRecord, first), frame(frameRecord, second), frame(frameRecord, third), frame(frameOutcome, `{"protocol":1}`))
		if readFrom(answer, files.Add) == nil {
			_, _ = files.Sample() // It must not panic.
		}
	})
}
