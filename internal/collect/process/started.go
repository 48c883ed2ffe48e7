package process

import (
	"time"

	"github.com/prometheus/procfs"
)

// Started returns when a process began, to within a second, or the zero time if /proc does not tell.
func Started(pid int) time.Time {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return time.Time{}
	}
	stat, err := proc.Stat()
	if err != nil {
		return time.Time{}
	}
	seconds, err := stat.StartTime()
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(int64(seconds * 1000))
}
