package goruntime

import (
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

func amd64Accesses(code []byte, pc uint64) (list []access) {
	for len(code) > 0 {
		inst, err := x86asm.Decode(code, 64)
		if err != nil {
			inst = x86asm.Inst{Len: 1}
		}
		code, pc = code[inst.Len:], pc+uint64(inst.Len)
		if a, ok := amd64Access(inst, pc); ok {
			list = append(list, a)
		}
	}
	return list
}

func amd64Access(inst x86asm.Inst, next uint64) (access, bool) {
	if to, ok := inst.Args[0].(x86asm.Rel); ok && inst.Op == x86asm.CALL {
		return access{kind: accessCall, addr: next + uint64(to), global: true}, true
	}
	for i, arg := range inst.Args {
		operand, ok := arg.(x86asm.Mem)
		if !ok || operand.Base == x86asm.RSP {
			continue
		}
		a := access{addr: uint64(int32(operand.Disp)), global: operand.Base == x86asm.RIP, width: inst.MemBytes}
		if a.global {
			a.addr += next
		}
		switch {
		case inst.Op == x86asm.LEA:
			a.kind = accessAddress
		case inst.Op == x86asm.CMP:
			a.kind = accessCompare
		case inst.Op == x86asm.MOV && i == 0:
			a.kind = accessStore
		case inst.Op == x86asm.MOV:
			a.kind = accessLoad
		}
		return a, a.kind != 0
	}
	return access{}, false
}

// amd64ReferenceLength is that of a 64-bit MOV or LEA with an operand relative to the instruction pointer.
const amd64ReferenceLength = 7

// appendAMD64References matches bytes, since disassembling a large program would take seconds. A chance
// match must also point into the globals or at a type to count.
func appendAMD64References(list []reference, code []byte, entry uint64) []reference {
	for i := 0; i+amd64ReferenceLength <= len(code); i++ {
		if code[i+2]&0xc7 != 0x05 || code[i]&0xfb != 0x48 {
			continue
		}
		var kind accessKind
		switch code[i+1] {
		case 0x89:
			kind = accessStore
		case 0x8b:
			kind = accessLoad
		case 0x8d:
			kind = accessAddress
		default:
			continue
		}
		addr := entry + uint64(i+amd64ReferenceLength) + uint64(int32(binary.LittleEndian.Uint32(code[i+3:])))
		list = append(list, reference{kind, code[i]&4<<1 | code[i+2]>>3&7, i, addr})
	}
	return list
}

// eachAMD64Call matches bytes too. A chance match must also lead to the function that is sought.
func eachAMD64Call(code []byte, entry uint64, visit func(end int, callee uint64)) {
	const opCall, length = 0xe8, 5
	for i := 0; i+length <= len(code); i++ {
		if code[i] == opCall {
			visit(i+length, entry+uint64(i+length)+uint64(int32(binary.LittleEndian.Uint32(code[i+1:]))))
		}
	}
}

// amd64FieldsUsed matches a 64-bit load or LEA at an offset from a register, and the addition of a constant to one.
func amd64FieldsUsed(code []byte) (fields uint64) {
	const longest = 7
	for i := 0; i+longest <= len(code); i++ {
		if code[i]&0xfa != 0x48 {
			continue
		}
		op, mode, base := code[i+1], code[i+2]>>6, code[i+2]&7
		isField, isAddition := (op == 0x8b || op == 0x8d) && base != 4, code[i+2]&0xf8 == 0xc0
		switch {
		case isField && mode == 0 && base != 5:
			fields |= fieldBit(0)
		case isField && mode == 1, op == 0x83 && isAddition:
			fields |= fieldBit(uint64(code[i+3]))
		case isField && mode == 2, op == 0x81 && isAddition:
			fields |= fieldBit(uint64(binary.LittleEndian.Uint32(code[i+3:])))
		case op == 0x05:
			fields |= fieldBit(uint64(binary.LittleEndian.Uint32(code[i+2:])))
		}
	}
	return fields
}
