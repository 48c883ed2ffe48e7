package snapshot

import (
	"debug/elf"
	"unsafe"

	"golang.org/x/sys/unix"
)

const machine = elf.EM_AARCH64

func readRegisters(tid int) (Thread, error) {
	var r unix.PtraceRegs
	if err := unix.PtraceGetRegs(tid, &r); err != nil {
		return Thread{}, err
	}
	var vectors struct {
		v [64]uint64
		_ [2]uint64
	}
	set := unix.Iovec{Base: (*byte)(unsafe.Pointer(&vectors)), Len: uint64(unsafe.Sizeof(vectors))}
	if err := ptrace(unix.PTRACE_GETREGSET, tid, uintptr(elf.NT_FPREGSET), unsafe.Pointer(&set)); err != nil {
		return Thread{}, err
	}
	return Thread{PC: r.Pc, SP: r.Sp, Link: r.Regs[30], Registers: append(r.Regs[:], vectors.v[:]...)}, nil
}
