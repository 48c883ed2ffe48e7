// Package agent is both ends of the conversation between caulk and the small program that it runs
// beside a target. caulk sends a line of JSON for each request, and the agent answers in frames: a
// kind, a 32-bit length and a body. An answer is any number of records or pieces of a snapshot, and
// then an outcome. The first outcome is the agent's greeting.
package agent

import (
	"errors"
	"time"

	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// protocol changes whenever an older agent would be misunderstood.
const protocol = 1

type operation string

const (
	// opStay has no answer. Like any request, it shows that caulk is still there.
	opStay operation = "stay"
	// opPrepare does the slow part of the first opRead.
	opPrepare operation = "prepare"
	opRead    operation = "read"
	opCapture operation = "capture"
)

type request struct {
	Op       operation     `json:"op"`
	MaxPause time.Duration `json:"max_pause,omitzero"`
}

type frameKind byte

const (
	frameRecord  frameKind = 'r' // JSON: a goruntime.Record
	frameData    frameKind = 'd' // the next piece of a snapshot, in gzip
	frameOutcome frameKind = 'o' // JSON: an outcome

	frameHeaderSize = 5
	// maxFrame holds a piece of a snapshot, or all the files of a process.
	maxFrame = 2 << 20
)

// An outcome ends an answer.
type outcome struct {
	Protocol int `json:"protocol"`
	// Sample has the process's /proc and cgroup files, after opRead.
	Sample collect.Sample `json:"sample,omitzero"`
	// Info is the snapshot's, after opCapture.
	Info    snapshot.Info `json:"info,omitzero"`
	Problem *problem      `json:"problem,omitempty"`
}

// A problem is an error on its way to caulk, with what caulk can act on.
type problem struct {
	Message string               `json:"message"`
	Denial  *snapshot.Denial     `json:"denial,omitempty"`
	Room    *goruntime.RoomError `json:"room,omitempty"`
	Exited  bool                 `json:"exited,omitzero"`
}

func problemOf(err error) *problem {
	if err == nil {
		return nil
	}
	p := &problem{Message: err.Error(), Exited: errors.Is(err, snapshot.ErrExited)}
	p.Denial, _ = errors.AsType[*snapshot.Denial](err)
	p.Room, _ = errors.AsType[*goruntime.RoomError](err)
	return p
}

func (p *problem) Error() string { return p.Message }

func (p *problem) Unwrap() error {
	switch {
	case p.Denial != nil:
		return p.Denial
	case p.Room != nil:
		return p.Room
	case p.Exited:
		return snapshot.ErrExited
	}
	return nil
}
