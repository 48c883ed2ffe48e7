package agent

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/collect/process"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

const (
	// maxRecords is the bytes of one reading: many times those of a Kubernetes server.
	maxRecords = 256 << 20
	// maxSnapshot is above the memory of any container that can stand still for its copy.
	maxSnapshot = 256 << 30
	// maxFailures is more than a process has files.
	maxFailures = 16
)

var (
	// ErrLink is wrapped by the error of an agent that has gone, or cannot be reached.
	ErrLink = errors.New("the link to the agent ended")

	errNonsense = errors.New("the agent sent what no agent would; check that the image is one that you trust")
	errProtocol = errors.New("the agent is of another version than caulk; take both from one release")
)

// A Client is caulk's end. The agent runs in the target's pod, so nothing that it sends is trusted.
// Only Stay may be called while another method runs.
type Client struct {
	in      *bufio.Reader
	body    []byte
	sending sync.Mutex
	out     io.Writer
}

// Greet waits for an agent that has just been started to find its target.
func Greet(from io.Reader, to io.Writer) (*Client, error) {
	c := &Client{in: bufio.NewReader(from), out: to}
	_, err := c.receive(0, 0, nil)
	return c, err
}

// Stay tells the agent that caulk is still there.
func (c *Client) Stay() { c.send(request{Op: opStay}) }

// Prepare has the agent study the executable, so that the first Read is as quick as the others.
func (c *Client) Prepare() error {
	c.send(request{Op: opPrepare})
	_, err := c.receive(0, 0, nil)
	return err
}

// Read gives add the records of a reading, and returns the process's /proc and cgroup files.
func (c *Client) Read(add func(goruntime.Record)) (collect.Sample, error) {
	c.send(request{Op: opRead})
	o, err := c.receive(frameRecord, maxRecords, func(body []byte) error {
		var record goruntime.Record
		if json.Unmarshal(body, &record) != nil {
			return errNonsense
		}
		add(record)
		return nil
	})
	switch {
	case err != nil:
		return collect.Sample{}, err
	case o.Sample.End != nil:
		return collect.Sample{}, snapshot.ErrExited
	}
	// The names become those of files in a recording.
	names := process.FileNames()
	for _, file := range o.Sample.Files {
		i := slices.Index(names, file.Name)
		if i < 0 {
			return collect.Sample{}, errNonsense
		}
		names = slices.Delete(names, i, i+1)
	}
	return collect.Sample{Files: o.Sample.Files, Failures: o.Sample.Failures[:min(len(o.Sample.Failures), maxFailures)]}, nil
}

// Capture writes a heap snapshot to w. Its checksums are for whoever opens it to check.
func (c *Client) Capture(maxPause time.Duration, w io.Writer) (snapshot.Info, error) {
	c.send(request{Op: opCapture, MaxPause: maxPause})
	packed, pieces := io.Pipe()
	unpacked := make(chan error, 1)
	go func() {
		err := unpack(w, packed)
		packed.CloseWithError(cmp.Or(err, errNonsense))
		unpacked <- err
	}()
	o, err := c.receive(frameData, maxSnapshot, func(body []byte) error {
		_, err := pieces.Write(body)
		return err
	})
	_ = pieces.Close()
	return o.Info, cmp.Or(err, <-unpacked)
}

// unpack returns w's own error, or errNonsense for a stream that is damaged, cut short or endless.
func unpack(w io.Writer, packed io.Reader) error {
	r, err := gzip.NewReader(packed)
	for block, size := make([]byte, pieceSize), int64(0); err == nil && size <= maxSnapshot; {
		var n int
		n, err = r.Read(block)
		if _, err := w.Write(block[:n]); err != nil {
			return err
		}
		if size += int64(n); errors.Is(err, io.EOF) {
			return nil
		}
	}
	return errNonsense
}

// send drops errors, since an agent that has gone may have said why.
func (c *Client) send(r request) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = json.NewEncoder(c.out).Encode(r)
}

// receive gives take up to limit bytes of frames of one kind, and returns the outcome that ends them.
func (c *Client) receive(wanted frameKind, limit int64, take func(body []byte) error) (o outcome, err error) {
	for {
		kind, err := c.next()
		if err != nil {
			return o, err
		}
		if kind == frameOutcome {
			break
		}
		if limit -= int64(frameHeaderSize + len(c.body)); kind != wanted || limit < 0 {
			return o, errNonsense
		}
		if err := take(c.body); err != nil {
			return o, err
		}
	}
	switch {
	case json.Unmarshal(c.body, &o) != nil:
		return o, errNonsense
	case o.Protocol != protocol:
		return o, errProtocol
	case o.Problem != nil:
		return o, o.Problem
	}
	return o, nil
}

// next reads a frame into body.
func (c *Client) next() (frameKind, error) {
	var header [frameHeaderSize]byte
	_, err := io.ReadFull(c.in, header[:])
	if err == nil {
		size := int64(binary.LittleEndian.Uint32(header[1:]))
		if size > maxFrame {
			return 0, errNonsense
		}
		c.body = slices.Grow(c.body[:0], int(size))[:size]
		_, err = io.ReadFull(c.in, c.body)
	}
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrLink, err)
	}
	return frameKind(header[0]), nil
}
