package snapshot

import (
	"debug/elf"
	"unsafe"

	"golang.org/x/sys/unix"
)

const machine = elf.EM_X86_64

func readRegisters(tid int) (Thread, error) {
	var r unix.PtraceRegs
	if err := unix.PtraceGetRegs(tid, &r); err != nil {
		return Thread{}, err
	}
	var fxsave struct {
		_   [20]uint64
		xmm [32]uint64
		_   [12]uint64
	}
	if err := ptrace(unix.PTRACE_GETFPREGS, tid, 0, unsafe.Pointer(&fxsave)); err != nil {
		return Thread{}, err
	}
	general := []uint64{r.Rax, r.Rbx, r.Rcx, r.Rdx, r.Rsi, r.Rdi, r.Rbp, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15}
	return Thread{PC: r.Rip, SP: r.Rsp, Registers: append(general, fxsave.xmm[:]...)}, nil
}
