//go:build amd64 || arm64

package snapshot

import (
	"bufio"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// patience is a pause that no test reaches, even on a crowded machine.
const patience = time.Minute

type child struct {
	*Process
	cmd *exec.Cmd
	in  io.Writer
	out *bufio.Reader
}

func startChild(t *testing.T) *child {
	t.Helper()
	c := &child{cmd: exec.Command(os.Args[0])}
	c.cmd.Env = append(os.Environ(), childVariable+"=1")
	c.in, _ = c.cmd.StdinPipe()
	out, _ := c.cmd.StdoutPipe()
	c.out = bufio.NewReader(out)
	if err := c.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = c.cmd.Process.Kill(), c.cmd.Wait() })
	c.mustRun(t)
	var err error
	if c.Process, err = OpenProcess(c.cmd.Process.Pid); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func (c *child) expect(t *testing.T, want string) {
	t.Helper()
	if got, err := c.out.ReadString('\n'); got != want+"\n" {
		t.Errorf("want %q from the child, got %q, %v", want, got, err)
	}
}

func (c *child) mustRun(t *testing.T) {
	t.Helper()
	_, _ = fmt.Fprintln(c.in, "running")
	c.expect(t, "running")
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("want an error with %q, got %v", text, err)
	}
}

func TestEveryThreadStandsAndSignalsWait(t *testing.T) {
	c := startChild(t)
	_, err := c.WhileStopped(t.Context(), patience, func(threads []Thread) error {
		tasks, _ := os.ReadDir(c.proc("task"))
		for _, task := range tasks {
			tid, _ := strconv.Atoi(task.Name())
			if status, _ := c.status(tid); !strings.HasPrefix(status["State"], "t") {
				t.Errorf("thread %d is %s", tid, status["State"])
			}
		}
		if len(threads) != len(tasks) {
			t.Errorf("got the registers of %d of %d threads", len(threads), len(tasks))
		}
		return c.cmd.Process.Signal(os.Interrupt)
	})
	if err != nil {
		t.Fatal(err)
	}
	c.expect(t, "interrupt")
}

func TestASignalThatIsInterceptedIsPassedOn(t *testing.T) {
	c := startChild(t)
	onDisposableThread(func() {
		tracer := tracer{process: c.Process, seized: map[int]bool{c.PID: true}}
		defer tracer.detach()
		if err := errors.Join(unix.PtraceSeize(c.PID), unix.Tgkill(c.PID, c.PID, unix.SIGINT)); err != nil {
			t.Error(err)
		} else if err := tracer.await(t.Context(), c.PID); err != nil {
			t.Error(err)
		}
	})
	c.expect(t, "interrupt")
}

func TestTheProcessResumesAtTheLimitThoughTheCopyIsStuck(t *testing.T) {
	c := startChild(t)
	_, err := c.WhileStopped(t.Context(), 200*time.Millisecond, func([]Thread) error {
		c.mustRun(t) // returns only once the child has been let go
		return nil
	})
	if !errors.Is(err, ErrPauseExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestAProcessThatExitsMidwayIsReported(t *testing.T) {
	c := startChild(t)
	_, err := c.WhileStopped(t.Context(), patience, func([]Thread) error {
		err := c.cmd.Process.Kill()
		for err == nil {
			err = c.Read(make([]byte, 8), c.Segments[len(c.Segments)-1].Addr)
		}
		return err
	})
	wantError(t, err, "exited before")
	_, err = c.WhileStopped(t.Context(), patience, func([]Thread) error { return c.Read(make([]byte, 8), c.Segments[len(c.Segments)-1].Addr) })
	wantError(t, err, "exited before")
}

func TestATracedProcessIsLeftToItsTracer(t *testing.T) {
	c := startChild(t)
	_, err := c.WhileStopped(t.Context(), patience, func([]Thread) error {
		_, err := c.WhileStopped(t.Context(), patience, func([]Thread) error { return nil })
		return err
	})
	wantError(t, err, "already traced")
	c.mustRun(t)
}

func TestMissingPermissionNamesBothUsers(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can become another user")
	}
	c := startChild(t)
	onDisposableThread(func() {
		const nobody = 65534
		if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, nobody, nobody, nobody); errno != 0 { // this thread only
			t.Error(errno)
			return
		}
		_, err := OpenProcess(c.PID)
		wantError(t, err, "0:0, and caulk as 65534:0")
	})
	c.mustRun(t)
}

func TestIdsThatAreNotAnotherProcessAreRefused(t *testing.T) {
	c := startChild(t)
	tasks, _ := os.ReadDir(c.proc("task"))
	for _, task := range tasks {
		if tid, _ := strconv.Atoi(task.Name()); tid != c.PID {
			_, err := OpenProcess(tid)
			wantError(t, err, fmt.Sprint("a thread of process ", c.PID))
		}
	}
	_, err := OpenProcess(os.Getpid())
	wantError(t, err, "caulk itself")
	_, err = OpenProcess(1 << 30) // above the kernel's limit
	wantError(t, err, "no process")
}

func TestAnotherArchitectureIsRefused(t *testing.T) {
	header := elf.Header64{Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64)}, Machine: uint16(elf.EM_RISCV)}
	var content bytes.Buffer
	path := filepath.Join(t.TempDir(), "riscv64")
	if err := errors.Join(binary.Write(&content, binary.LittleEndian, header), os.WriteFile(path, content.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	wantError(t, (&Process{Executable: file}).findSegments(), "another architecture (EM_RISCV)")
}

func TestTheProcessResumesAtTheLimitThoughCaulkIsSuspended(t *testing.T) {
	c := startChild(t)
	tracer := exec.Command(os.Args[0], "-test.run=^TestSuspendedTracer$")
	tracer.Env = append(os.Environ(), tracedVariable+"="+strconv.Itoa(c.PID))
	if out, err := tracer.CombinedOutput(); err != nil { // Nothing but its own timer continues it.
		t.Errorf("%v: %s", err, out)
	}
	c.mustRun(t)
}

const tracedVariable = "CAULK_TEST_TRACED"

// TestSuspendedTracer is the other process of the test above.
func TestSuspendedTracer(t *testing.T) {
	pid, err := strconv.Atoi(os.Getenv(tracedVariable))
	if err != nil {
		t.Skip("another test runs this one")
	}
	p, err := OpenProcess(pid)
	if _, denied := errors.AsType[*Denial](err); denied {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	_, err = p.WhileStopped(t.Context(), time.Second, func([]Thread) error {
		err := unix.Kill(os.Getpid(), unix.SIGSTOP)
		for err == nil {
			err = p.Read(make([]byte, 8), p.Segments[len(p.Segments)-1].Addr)
		}
		return err
	})
	if !errors.Is(err, ErrPauseExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestTheMemoryFileReadsWhatTheSystemCallDoes(t *testing.T) {
	c := startChild(t)
	data := c.Segments[len(c.Segments)-1]
	ranges := []Range{{data.Addr, 64}, {c.Segments[0].Addr, 64}}
	want, got := make([]byte, 128), make([]byte, 128)
	err := c.ReadRanges(want, ranges)
	if err == nil {
		c.memory, err = os.Open(c.proc("mem"))
	}
	if err != nil || c.ReadRanges(got, ranges) != nil || !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x (%v)", got, want, err)
	}
	for _, addr := range []uint64{8, 1 << 63} {
		if err := c.Read(got, addr); !errors.Is(err, ErrUnmapped) {
			t.Errorf("at %#x: %v", addr, err)
		}
	}
}
