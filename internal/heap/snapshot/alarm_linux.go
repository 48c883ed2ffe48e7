//go:build amd64 || arm64

package snapshot

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// alarmRepeat is how soon caulk is woken again if it is suspended once more.
const alarmRepeat = 10 * time.Millisecond

// continueAfter has the kernel send caulk SIGCONT after a while. No timer of Go's fires in a
// process that SIGSTOP has suspended, and that signal cannot be caught.
func continueAfter(wait time.Duration) (cancel func(), err error) {
	event := struct {
		value          uint64
		signal, notify int32 // notify is SIGEV_SIGNAL
		_              [48]byte
	}{signal: int32(unix.SIGCONT)}
	var id int32
	if _, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&id))); errno != 0 {
		return nil, errno
	}
	cancel = func() { _, _, _ = unix.Syscall(unix.SYS_TIMER_DELETE, uintptr(id), 0, 0) }
	times := unix.ItimerSpec{Value: unix.NsecToTimespec(max(1, wait.Nanoseconds())), Interval: unix.NsecToTimespec(alarmRepeat.Nanoseconds())}
	if _, _, errno := unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(id), 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0); errno != 0 {
		cancel()
		return nil, errno
	}
	return cancel, nil
}
