package goruntime

import "fmt"

// An arch is all that differs between processors. What a stopped thread's registers are called
// differs too, and is in package snapshot.
type arch struct {
	// accesses decodes a function that starts at entry. It is exact, and may be slow.
	accesses func(code []byte, entry uint64) []access
	// appendReferences finds a function's uses of fixed addresses, fast enough for a whole program.
	appendReferences func(list []reference, code []byte, entry uint64) []reference
	// eachCall visits a function's direct calls, each with the offset of its end, as fast.
	eachCall func(code []byte, entry uint64, visit func(end int, callee uint64))
	// fieldsUsed has the fieldBit of each offset from a pointer that some code reads or takes the address of.
	fieldsUsed func(code []byte) uint64
	// referenceLength is the bytes of code that one reference takes.
	referenceLength int
	// arguments are the registers of a call's first two arguments.
	arguments [2]byte

	// hasLink reports that a call leaves its return address in a register, and not on the stack.
	hasLink bool
	// A signal's context has savedRegisters general registers, and then SP and PC. They start
	// firstSaved words after the address of the signal stack. A link register is the last of them.
	firstSaved, savedRegisters uint64
	// cacheLine is what the runtime pads contended fields to.
	cacheLine uint64
}

// archOf takes a GOARCH. Snapshots that name none are of amd64.
func archOf(name string) (*arch, error) {
	switch name {
	case "amd64", "":
		return &arch{
			accesses: amd64Accesses, appendReferences: appendAMD64References, referenceLength: amd64ReferenceLength,
			eachCall: eachAMD64Call, fieldsUsed: amd64FieldsUsed,
			arguments: [2]byte{0, 3}, firstSaved: 3, savedRegisters: 15, cacheLine: 64,
		}, nil
	case "arm64":
		return &arch{
			accesses: arm64Accesses, appendReferences: appendARM64References, referenceLength: 2 * arm64Length,
			eachCall: eachARM64Call, fieldsUsed: arm64FieldsUsed,
			arguments: [2]byte{0, 1}, hasLink: true, firstSaved: 21, savedRegisters: 31, cacheLine: 128,
		}, nil
	}
	return nil, fmt.Errorf("it ran on %q, and this caulk decodes amd64 and arm64; use the version of caulk that saved it", name)
}

type accessKind uint8

const (
	accessLoad accessKind = iota + 1
	accessStore
	accessAddress
	accessCompare
	accessCall
)

// An access is one instruction's use of memory, or a call.
type access struct {
	kind accessKind
	// addr is an address if global is set, and else an offset from a register other than SP.
	addr   uint64
	global bool
	width  int
}

// A reference is a load or store of the word at a fixed address, or the taking of that address.
type reference struct {
	kind     accessKind
	register byte
	offset   int // in the function
	addr     uint64
}

// A cursor is one frame of a stack that is being unwound. link is the link register, which matters
// only until the function has saved it.
type cursor struct{ sp, pc, link uint64 }

// frameAreas returns where a frame's locals end and where its arguments start. size is how far the
// function has moved the stack pointer. Both processors have one word of linkage below the arguments.
func frameAreas(sp, size uint64) (localsEnd, args uint64) {
	// A function that has a frame keeps a frame pointer at the top of it.
	return sp + max(size, wordSize) - wordSize, sp + size + wordSize
}

// hasLocals reports whether a frame has room for more than the linkage.
func (a *arch) hasLocals(size uint64) bool {
	if a.hasLink {
		return size > 3*wordSize
	}
	return size > wordSize
}

// caller steps out of a frame. injected reports that a signal called its function.
func (a *arch) caller(c cursor, size uint64, injected bool, word func(addr uint64) uint64) cursor {
	if !a.hasLink {
		return cursor{sp: c.sp + size + wordSize, pc: word(c.sp + size)}
	}
	next := cursor{sp: c.sp + size, pc: c.link}
	if size > 0 {
		next.pc = word(c.sp)
	}
	if injected { // the handler pushed the interrupted function's link register
		next.link = word(next.sp)
		next.sp += 2 * wordSize
	}
	return next
}
