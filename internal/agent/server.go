package agent

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/caulk-dev/caulk/internal/collect/process"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
)

const (
	// heapLimit leaves the agent within 16 MiB, with its executable and the kernel's share.
	heapLimit = 8 << 20
	// pieceSize is what a pipe holds.
	pieceSize = 64 << 10
	// roomInterval is the time between looks at the room while the agent waits.
	roomInterval = 200 * time.Millisecond
)

var errSilence = errors.New("caulk has gone silent")

// Main serves one caulk until that hangs up or falls silent, or the target needs the memory.
// The arguments are the agent's own file, the target's container id, the lease's file, and how long
// a silence may last.
func Main(args []string, in io.Reader, out io.Writer) error {
	if len(args) != 4 {
		return errors.New("caulk runs this itself; see caulk diagnose --help for --attach")
	}
	patience, err := time.ParseDuration(args[3])
	if err != nil {
		return err
	}
	// The file then goes with the process, however that ends.
	_ = os.Remove(args[0])
	// If the kernel must kill, it is to prefer the agent.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	debug.SetMemoryLimit(heapLimit)
	debug.SetGCPercent(50)
	runtime.GOMAXPROCS(2) // One lets the target go while the other copies.

	s := &server{out: bufio.NewWriter(out), lease: args[2], patience: patience}
	if s.pid, err = findTarget("/proc", args[1]); err == nil {
		s.process, err = process.New(s.pid)
	}
	if s.finish(outcome{}, err); err != nil {
		return nil
	}
	return s.serve(in)
}

type server struct {
	pid      int
	process  *process.Process
	watcher  *goruntime.Watcher
	lease    string
	patience time.Duration

	sending sync.Mutex
	out     *bufio.Writer
}

// serve does the work on another goroutine, so that it ends in time even if that is stuck on the link.
func (s *server) serve(in io.Reader) error {
	heard, work, hungUp := make(chan struct{}), make(chan request, 1), make(chan struct{})
	go func() {
		defer close(hungUp)
		for requests := json.NewDecoder(in); ; heard <- struct{}{} {
			var r request
			if requests.Decode(&r) != nil {
				return
			}
			if r.Op != opStay {
				work <- r
			}
		}
	}()
	go func() {
		for r := range work {
			s.finish(s.answer(r))
			debug.FreeOSMemory()
		}
	}()

	room, looks, silence := process.RoomBeside(s.pid), time.NewTicker(roomInterval), time.NewTimer(s.patience)
	defer looks.Stop()
	for {
		select {
		case <-heard:
			silence.Reset(s.patience)
			_ = os.WriteFile(s.lease, nil, 0o600) // Without it the container ends, and caulk adds another.
		case <-hungUp:
			return nil
		case <-silence.C:
			return errSilence
		case <-looks.C:
			if err := goruntime.CheckRoom(s.pid, room); err != nil {
				s.lastWords(err)
				return nil
			}
		}
	}
}

// lastWords does not wait long for a link that is stuck.
func (s *server) lastWords(err error) {
	said := make(chan struct{})
	go func() { s.finish(outcome{}, err); close(said) }()
	select {
	case <-said:
	case <-time.After(roomInterval):
	}
}

func (s *server) answer(r request) (o outcome, err error) {
	switch r.Op {
	case opCapture:
		if s.watcher != nil { // The two together would take too much, and the next reading makes another.
			s.watcher.Close()
			s.watcher = nil
			debug.FreeOSMemory()
		}
		err = s.sendPacked(func(w io.Writer) (err error) {
			o.Info, err = goruntime.Stream(context.Background(), s.pid, r.MaxPause, w, true)
			return err
		})
		return o, err
	case opPrepare, opRead:
		if s.watcher == nil {
			if s.watcher, err = goruntime.Watch(s.pid, true); err != nil {
				return o, err
			}
		}
		if r.Op == opRead {
			err = s.watcher.Read(func(record goruntime.Record) { sendJSON(s, frameRecord, record) })
			o.Sample = s.process.Collect(context.Background())
		}
		return o, err
	}
	return o, fmt.Errorf("the agent does not know the request %q", r.Op)
}

// sendPacked compresses a snapshot, since the link through the API server is slow and a heap is repetitive.
// The compressor takes its memory only at the first write, which follows the capture.
func (s *server) sendPacked(write func(io.Writer) error) error {
	pieces := bufio.NewWriterSize(s, pieceSize)
	packer, _ := gzip.NewWriterLevel(pieces, gzip.BestSpeed) // The level is valid.
	if err := write(packer); err != nil {
		return err
	}
	return cmp.Or(packer.Close(), pieces.Flush())
}

// Write sends a piece of a snapshot.
func (s *server) Write(data []byte) (int, error) { return len(data), s.send(frameData, data) }

func (s *server) finish(o outcome, err error) {
	o.Protocol, o.Problem = protocol, problemOf(err)
	sendJSON(s, frameOutcome, o)
}

// sendJSON drops errors: a link that fails ends the requests too.
func sendJSON[T goruntime.Record | outcome](s *server, kind frameKind, value T) {
	body, _ := json.Marshal(value)
	_ = s.send(kind, body)
}

func (s *server) send(kind frameKind, body []byte) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	_, _ = s.out.Write(binary.LittleEndian.AppendUint32([]byte{byte(kind)}, uint32(len(body)))) // The error sticks.
	if _, err := s.out.Write(body); err != nil || kind != frameOutcome {
		return err
	}
	return s.out.Flush()
}
