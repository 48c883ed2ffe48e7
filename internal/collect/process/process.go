// Package process collects the /proc and cgroup files of a process on this machine. It only reads
// files, and never signals, stops or traces the process.
package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"

	"github.com/prometheus/procfs"

	"github.com/caulk-dev/caulk/internal/collect"
)

// FiguresFile holds the process's start time and open files, as Prometheus metrics. The other files
// of a sample have the kernel's names.
const FiguresFile = "process.txt"

const runAsOwner = "Run caulk as the process's user, or as root."

// A Process is a [collect.Source] for one run of a program. It never follows the PID to another.
type Process struct {
	// root is "/", or a tree that stands in for it.
	root string
	fs   procfs.FS
	proc procfs.Proc
	// started is in ticks since boot. With the PID, it identifies the process.
	started uint64
	// startTime is in Unix seconds, or 0. It is worked out once, as the boot time follows the clock.
	startTime float64
	// absent says why there never was a process to read.
	absent *collect.Failure
}

// New finds a process. It fails only where there is no /proc: if there is no such process, each
// sample says so, and other sources can still be used.
func New(pid int) (*Process, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("--pid reads Linux's /proc, and this is %s. Run caulk on the program's machine or in its container, or give its URL alone", runtime.GOOS)
	}
	return find("/", pid)
}

func find(root string, pid int) (*Process, error) {
	procFS, err := procfs.NewFS(filepath.Join(root, "proc"))
	if err != nil {
		return nil, fmt.Errorf("--pid needs /proc: %w. Mount it, or give the program's URL alone", err)
	}
	p := &Process{root: root, fs: procFS}
	if err := p.identify(pid); err != nil {
		p.absent = &collect.Failure{
			What: fmt.Sprintf("no process %d", pid), Cause: "it is not running, or is hidden from this user or container",
			Next: "Find the PID with pgrep, in the place where caulk runs.",
		}
		if !isGone(err) {
			p.absent.Cause, p.absent.Next = cause(err), runAsOwner
		}
	}
	return p, nil
}

func (p *Process) identify(pid int) (err error) {
	if p.proc, err = p.fs.Proc(pid); err != nil {
		return err
	}
	// htop lists threads, whose IDs work in /proc but are not in cgroup.procs.
	if status, err := p.proc.NewStatus(); err == nil && status.TGID != 0 {
		p.proc.PID = status.TGID
	}
	stat, err := p.proc.Stat()
	if err != nil {
		return err
	}
	if isDead(stat) {
		return fs.ErrNotExist
	}
	p.started = stat.Starttime
	p.startTime, _ = stat.StartTime() // Without the boot time, the figure is left out.
	return nil
}

// Collect reads the process's files and its cgroup's.
func (p *Process) Collect(context.Context) collect.Sample {
	if p.absent != nil {
		return collect.Sample{Failures: []collect.Failure{*p.absent}}
	}
	var r reading
	r.file(p.path("status"))
	r.file(p.path("smaps_rollup"))
	p.readFigures(&r)
	p.readZombies(&r)
	p.readCgroup(&r)
	// Asked last, since only then is it sure that every file was this process's.
	if end := p.ended(); end != nil {
		return collect.Sample{End: end}
	}
	return r.sample()
}

func (p *Process) readFigures(r *reading) {
	var page []byte
	if p.startTime != 0 {
		page = fmt.Appendf(page, "# TYPE process_start_time_seconds gauge\nprocess_start_time_seconds %.2f\n", p.startTime)
	}
	open, err := p.proc.FileDescriptorsLen()
	if errors.Is(err, fs.ErrPermission) { // CAP_SYS_PTRACE alone opens only this other list.
		var entries []fs.DirEntry
		entries, err = os.ReadDir(p.path("fdinfo"))
		open = len(entries)
	}
	if err == nil {
		page = fmt.Appendf(page, "# TYPE process_open_fds gauge\nprocess_open_fds %d\n", open)
	} else {
		r.miss("count of open files", err)
	}
	if page != nil {
		r.files = append(r.files, collect.File{Name: FiguresFile, Data: page})
	}
}

// ended returns nil unless the process is known to have gone.
func (p *Process) ended() *collect.Failure {
	end := &collect.Failure{
		What: fmt.Sprintf("process %d has gone", p.proc.PID), Cause: "it exited or was killed",
		Next: "Sampling ends here. If it ran out of memory, dmesg says so.",
	}
	switch stat, err := p.proc.Stat(); {
	case isGone(err), err == nil && isDead(stat):
		return end
	case err == nil && stat.Starttime != p.started:
		end.Cause = "another process has its PID now"
		return end
	}
	return nil
}

func (p *Process) path(name string) string {
	return filepath.Join(p.root, "proc", strconv.Itoa(p.proc.PID), name)
}

func isGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) }

// isDead is true of a process that only waits for its parent to notice.
func isDead(stat procfs.ProcStat) bool { return stat.State == "Z" || stat.State == "X" }

// cause leaves out the path, so that files that fail for one reason make one failure.
func cause(err error) string {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err
	}
	return err.Error()
}
