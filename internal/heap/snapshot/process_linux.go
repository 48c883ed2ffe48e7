//go:build amd64 || arm64

package snapshot

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// OpenProcess prepares to read a process. It does not stop or change it.
func OpenProcess(pid int) (*Process, error) {
	if pid == os.Getpid() {
		return nil, fmt.Errorf("process %d is caulk itself; give the id of the program to examine", pid)
	}
	p := &Process{PID: pid}
	status, err := p.status(pid)
	if err != nil {
		return nil, fmt.Errorf("there is no process %d; look for its id with ps, or for a pod give its name and --attach", pid)
	}
	if owner := status["Tgid"]; owner != strconv.Itoa(pid) {
		return nil, fmt.Errorf("%d is a thread of process %s; give that id", pid, owner)
	}
	if p.Executable, err = os.Open(p.proc("exe")); err != nil {
		if errors.Is(err, fs.ErrNotExist) && !ended(status) {
			return nil, fmt.Errorf("process %d is not a Go program: it has no executable; check the id", pid)
		}
		return nil, p.explain(err)
	}
	p.Path, _ = os.Readlink(p.proc("exe")) // only for show
	if err = p.findSegments(); err == nil {
		err = p.chooseReader()
	}
	if err != nil {
		_ = p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Process) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", p.PID, name) }

// status reads the fields of a thread's status file.
func (p *Process) status(tid int) (map[string]string, error) {
	return readStatus(p.proc(fmt.Sprintf("task/%d/status", tid)))
}

func readStatus(path string) (map[string]string, error) {
	text, err := os.ReadFile(path)
	fields := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(line, ":")
		fields[name] = strings.TrimSpace(value)
	}
	return fields, err
}

func ended(status map[string]string) bool {
	state := status["State"]
	return state == "" || state[0] == 'Z' || state[0] == 'X'
}

func (p *Process) checkUntraced(status map[string]string) error {
	if tracer := status["TracerPid"]; tracer != "" && tracer != "0" {
		return fmt.Errorf("process %d is already traced by process %s; detach that debugger or tracer first", p.PID, tracer)
	}
	return nil
}

// explain turns a system call's error into the user's terms.
func (p *Process) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrPermission):
		return p.denial(circumstances{})
	case errors.Is(err, unix.ESRCH), errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("process %d %w before the capture was complete; try again when it has restarted", p.PID, ErrExited)
	}
	return fmt.Errorf("read process %d: %w", p.PID, err)
}

// isDenied includes the error that some seccomp filters give.
func isDenied(err error) bool { return errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.ENOSYS) }

// denial works out why the kernel said no, since it gives one error for every reason.
func (p *Process) denial(c circumstances) error {
	c.own, _ = readStatus("/proc/thread-self/status")
	if c.theirs, _ = p.status(p.PID); ended(c.theirs) {
		return p.explain(unix.ESRCH)
	}
	var stat unix.Stat_t
	c.ownedByRoot = unix.Stat(p.proc("status"), &stat) == nil && stat.Uid == 0
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // absent without Yama
	c.yamaScope = strings.TrimSpace(string(scope))
	return c.denial(p.PID)
}

// findSegments reads only the program headers, since tools that patch executables can leave the
// section headers in a state that debug/elf refuses.
func (p *Process) findSegments() error {
	var header elf.Header64
	err := binary.Read(io.NewSectionReader(p.Executable, 0, int64(binary.Size(header))), binary.LittleEndian, &header)
	if err != nil || string(header.Ident[:len(elf.ELFMAG)]) != elf.ELFMAG {
		return fmt.Errorf("process %d (%s) is not a Go program: its executable is not ELF; check the id", p.PID, p.Path)
	}
	if built := elf.Machine(header.Machine); built != machine || elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 {
		return fmt.Errorf("process %d (%s) is built for another architecture (%s), and only %s can be captured here; use caulk diagnose on its profiles", p.PID, p.Path, built, runtime.GOARCH)
	}
	programs := make([]elf.Prog64, header.Phnum)
	if err := binary.Read(io.NewSectionReader(p.Executable, int64(header.Phoff), int64(binary.Size(programs))), binary.LittleEndian, programs); err != nil {
		return fmt.Errorf("read the program headers of %s: %w", p.Path, err)
	}
	programs = slices.DeleteFunc(programs, func(program elf.Prog64) bool { return elf.ProgType(program.Type) != elf.PT_LOAD })
	code := slices.IndexFunc(programs, func(program elf.Prog64) bool { return elf.ProgFlag(program.Flags)&elf.PF_X != 0 })
	if code < 0 {
		return fmt.Errorf("process %d (%s) is not a Go program: its executable has no code; check the id", p.PID, p.Path)
	}
	start, err := p.codeStart()
	if err != nil {
		return err
	}
	p.Bias = start - programs[code].Vaddr
	for _, program := range programs {
		writable := elf.ProgFlag(program.Flags)&elf.PF_W != 0
		p.Segments = append(p.Segments, Segment{Range{program.Vaddr + p.Bias, program.Filesz}, writable, program.Off})
	}
	return nil
}

// codeStart is where the first executable segment was loaded. /proc/PID/auxv would tell too, but
// CAP_SYS_PTRACE alone does not open it.
func (p *Process) codeStart() (uint64, error) {
	const startCode = 26 - 3 // counting from the field after the name
	stat, err := os.ReadFile(p.proc("stat"))
	if err != nil {
		return 0, p.explain(err)
	}
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startCode || fields[startCode] == "0" {
		return 0, p.explain(unix.ESRCH)
	}
	return strconv.ParseUint(fields[startCode], 10, 64)
}
