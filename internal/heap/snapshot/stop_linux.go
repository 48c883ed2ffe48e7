//go:build amd64 || arm64

package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// pollInterval is about how long a thread takes to stop on an idle machine.
	pollInterval = 50 * time.Microsecond
	// pollsPerCheck spaces the slower check of whether a thread that will not stop has exited.
	pollsPerCheck = 20
	// exitPatience is far longer than a thread takes to exit, unless a debugger holds caulk itself.
	exitPatience = 10 * time.Second
)

// WhileStopped stops every thread, calls work, lets the threads go, and returns how long they stood.
// At maxPause, or when ctx ends, it lets them go even if work is stuck; reads fail from then on.
//
// The stop is a ptrace stop and no signal is sent, so the kernel resumes the process if caulk dies.
func (p *Process) WhileStopped(ctx context.Context, maxPause time.Duration, work func([]Thread) error) (pause time.Duration, err error) {
	// Suspending caulk would leave the process stopped. The terminal's request is ignored, and any
	// other is undone at the limit.
	suspend := make(chan os.Signal, 1)
	signal.Notify(suspend, unix.SIGTSTP)
	defer signal.Stop(suspend)

	limit := fmt.Errorf("process %d: %w (%s), and it is running again; raise --max-pause if it can stand still for longer", p.PID, ErrPauseExceeded, maxPause)
	ctx, cancel := context.WithTimeoutCause(ctx, maxPause, limit)
	defer cancel()
	cancelAlarm, err := continueAfter(maxPause)
	if err != nil {
		return 0, fmt.Errorf("set the timer that bounds the pause: %w", err)
	}
	defer cancelAlarm()
	var working chan error
	onDisposableThread(func() {
		start := time.Now()
		t := tracer{process: p, seized: map[int]bool{}}
		defer func() {
			t.detach()
			pause = time.Since(start)
		}()
		if err = t.stopAll(ctx); err != nil {
			return
		}
		working = make(chan error, 1)
		go func() { working <- work(t.threads) }()
		select {
		case err = <-working:
			working = nil
		case <-ctx.Done():
			err = context.Cause(ctx)
			p.Abandon(err)
		}
	})
	if working != nil {
		<-working
	}
	return pause, err
}

// onDisposableThread runs f on a thread, and waits for that to exit. ptrace ties a tracee to one thread,
// and only that thread's exit releases a tracee that never stopped or that died.
func onDisposableThread(f func()) {
	done := make(chan struct{})
	var tid int
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() { // Go never ends the main thread
			defer runtime.UnlockOSThread()
			onDisposableThread(f)
			return
		}
		tid = unix.Gettid()
		f()
	}()
	<-done
	for deadline := time.Now().Add(exitPatience); tid != 0 && unix.Tgkill(os.Getpid(), tid, 0) == nil && time.Now().Before(deadline); {
		time.Sleep(pollInterval)
	}
}

// A tracer never calls wait: that would take a pending signal from its thread, and the signal would
// be lost if caulk died before passing it on.
type tracer struct {
	process *Process
	seized  map[int]bool
	threads []Thread
}

// stopAll repeats until a listing, made with all known threads stopped, shows no new one.
func (t *tracer) stopAll(ctx context.Context) error {
	for ctx.Err() == nil {
		fresh, err := t.seizeNew()
		if err != nil {
			return err
		}
		if len(fresh) == 0 {
			if len(t.threads) == 0 {
				return t.process.explain(unix.ESRCH)
			}
			return nil
		}
		for _, tid := range fresh {
			if err := t.await(ctx, tid); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

func (t *tracer) seizeNew() (fresh []int, err error) {
	entries, err := os.ReadDir(t.process.proc("task"))
	if err != nil {
		return nil, t.process.explain(err)
	}
	for _, entry := range entries {
		tid, err := strconv.Atoi(entry.Name())
		if err != nil || t.seized[tid] {
			continue
		}
		if err := unix.PtraceSeize(tid); err != nil {
			status, _ := t.process.status(tid)
			if ended(status) {
				continue
			}
			if traced := t.process.checkUntraced(status); traced != nil {
				return nil, traced
			}
			if isDenied(err) {
				return nil, t.process.denial(circumstances{attaching: true, systemCall: true})
			}
			return nil, t.process.explain(err)
		}
		t.seized[tid], fresh = true, append(fresh, tid)
		_ = unix.PtraceInterrupt(tid) // fails if the thread has exited, which await notices
	}
	return fresh, nil
}

// await reads a thread's registers, which the kernel allows once it has stopped.
func (t *tracer) await(ctx context.Context, tid int) error {
	for polls := 1; ctx.Err() == nil; polls++ {
		thread, err := readRegisters(tid)
		if err == nil {
			t.threads = append(t.threads, thread)
			return nil
		}
		if !errors.Is(err, unix.ESRCH) {
			return t.process.explain(err)
		}
		if polls%pollsPerCheck == 0 {
			if status, _ := t.process.status(tid); ended(status) {
				return nil
			}
		}
		_ = unix.Nanosleep(&unix.Timespec{Nsec: pollInterval.Nanoseconds()}, nil)
	}
	return context.Cause(ctx)
}

// detach lets each thread go, with the signal that it was about to take, if any.
func (t *tracer) detach() {
	for tid := range t.seized {
		var info unix.Siginfo
		if ptrace(unix.PTRACE_GETSIGINFO, tid, 0, unsafe.Pointer(&info)) != nil {
			continue // not stopped: this thread's exit releases it
		}
		pending := uintptr(info.Signo)
		if info.Code>>8 == unix.PTRACE_EVENT_STOP {
			pending = 0
		}
		_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(tid), 0, pending, 0, 0)
	}
}

func ptrace(request, tid int, addr uintptr, data unsafe.Pointer) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), addr, uintptr(data), 0, 0); errno != 0 {
		return errno
	}
	return nil
}
