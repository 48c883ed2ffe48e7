package goruntime

import (
	"context"
	"fmt"
	"time"

	"github.com/caulk-dev/caulk/internal/collect/process"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// reserve is always left to the process: more than caulk can take between two looks at the room.
	reserve = 4 * units.MiB
	// workingMemory is what reading a process takes, apart from a copy of its heap.
	workingMemory = 8 * units.MiB
	// A heap that is analysed where it is captured takes about analysisFactor times what is copied,
	// and analysisBase besides.
	analysisFactor = 3
	analysisBase   = 64 * units.MiB
	// ampleRoom holds the page cache of any executable.
	ampleRoom = 512 * units.MiB
	// roomInterval is the time between looks at the room.
	roomInterval = 20 * time.Millisecond
)

// A RoomError is the refusal to take memory that the process may need to stay alive.
type RoomError struct {
	PID int
	process.Headroom
	// Needed is what would have to be free.
	Needed int64
	// Instead is a way that takes less, if there is one.
	Instead string
}

// Cause says why, without a full stop.
func (e *RoomError) Cause() string {
	return fmt.Sprintf("only %s are free under its limit of %s, which caulk shares, and %s are needed to be sure that it is not killed",
		size(uint64(max(0, e.Free))), size(uint64(e.Limit)), size(uint64(e.Needed)))
}

func (e *RoomError) Error() string {
	return fmt.Sprintf("process %d was left alone: %s; %sraise the limit, or run caulk outside it, as on the node", e.PID, e.Cause(), e.Instead)
}

// A guard keeps caulk from using up a memory limit that it shares with a process.
type guard struct {
	pid  int
	room process.Room
}

// check refuses unless so many bytes can be taken.
func (g guard) check(bytes uint64, instead string) error {
	if h, needed := g.room.Measure(), int64(bytes)+reserve; h.Free < needed {
		return &RoomError{g.pid, h, needed, instead}
	}
	return nil
}

// CheckRoom returns a [RoomError] once so little room is left beside a process that caulk should leave.
func CheckRoom(pid int, room process.Room) error { return guard{pid, room}.check(0, "") }

// isTight reports whether caching so many bytes, and the executable, could fill the room.
func (g guard) isTight(bytes uint64) bool { return g.room.Measure().Free < int64(bytes)+ampleRoom }

// watch ends all reading of the process once only the reserve is left, until stop is called.
func (g guard) watch(p *snapshot.Process) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		ticker := time.NewTicker(roomInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			if err := g.check(0, ""); err != nil {
				p.Abandon(err)
				return
			}
		}
	}()
	return stop
}
