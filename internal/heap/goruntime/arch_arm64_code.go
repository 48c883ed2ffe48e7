package goruntime

import "encoding/binary"

const (
	arm64Length = 4
	// arm64Scratch is the register in which the assembler builds an address for the next instruction.
	arm64Scratch = 27
	arm64SP      = 31
)

// An arm64Value is what a register is known to hold. The zero value is a pointer from elsewhere.
type arm64Value struct {
	// addr is an address if global is set, and else what has been added to the pointer.
	addr uint64
	// page reports an address whose low bits are still to be added.
	global, page, stack bool
}

// An arm64Use is an access, with its place and the register that it fills or stores.
type arm64Use struct {
	access
	register byte
	offset   int
}

// arm64Uses follows addresses through registers, since one takes two or three instructions to
// build. It knows the few forms that Go's assembler uses for that. x/arch's decoder keeps
// immediates private, and would take seconds over a large program.
func arm64Uses(code []byte, entry uint64, use func(arm64Use)) {
	var held [32]arm64Value
	for i := 0; i+arm64Length <= len(code); i += arm64Length {
		inst, pc := binary.LittleEndian.Uint32(code[i:]), entry+uint64(i)
		bits := func(low, n int) uint64 { return uint64(inst>>low) & (1<<n - 1) }
		signed := func(low, n int) uint64 { return uint64(int32(inst) << (32 - low - n) >> (32 - n)) }
		held[arm64SP] = arm64Value{stack: true}
		first, base := bits(0, 5), held[bits(5, 5)]
		transfer := func(register, offset, width uint64, isLoad bool) {
			kind := accessStore
			if isLoad {
				kind, held[register] = accessLoad, arm64Value{}
			}
			if !base.stack {
				use(arm64Use{access{kind, base.addr + offset, base.global, int(width)}, byte(register), i})
			}
		}
		switch size := bits(30, 2); {
		case inst&0x9f000000 == 0x90000000: // ADRP
			held[first] = arm64Value{addr: pc&^0xfff + (signed(5, 19)<<2|bits(29, 2))<<12, global: true, page: true}
		case inst&0xff800000 == 0x91000000: // ADD of an immediate
			held[first] = arm64Value{addr: base.addr + bits(10, 12)<<(12*bits(22, 1)), global: base.global, stack: base.stack}
			if base.page && first != arm64Scratch {
				use(arm64Use{access{kind: accessAddress, addr: held[first].addr, global: true}, byte(first), i})
			}
		case inst&0x3f000000 == 0x39000000: // LDR and STR with an unsigned offset
			transfer(first, bits(10, 12)<<size, 1<<size, bits(22, 2) != 0)
		case inst&0x3fbffc00 == 0x089ffc00: // LDAR and STLR
			transfer(first, 0, 1<<size, bits(22, 1) != 0)
		case inst&0xff800000 == 0xa9000000: // LDP and STP of two words
			transfer(first, signed(15, 7)*wordSize, wordSize, bits(22, 1) != 0)
			transfer(bits(10, 5), (signed(15, 7)+1)*wordSize, wordSize, bits(22, 1) != 0)
		case inst&0xfc000000 == 0x94000000: // BL
			use(arm64Use{access: access{kind: accessCall, addr: pc + signed(0, 26)*arm64Length, global: true}, offset: i})
			clear(held[:])
		case inst&0x1c000000 != 0x14000000: // all but a branch may set its first register
			held[first] = arm64Value{}
		}
	}
}

func arm64Accesses(code []byte, entry uint64) (list []access) {
	arm64Uses(code, entry, func(u arm64Use) { list = append(list, u.access) })
	return list
}

func appendARM64References(list []reference, code []byte, entry uint64) []reference {
	arm64Uses(code, entry, func(u arm64Use) {
		if u.global && (u.kind == accessAddress || u.width == wordSize) {
			list = append(list, reference{u.kind, u.register, u.offset, u.addr})
		}
	})
	return list
}

func eachARM64Call(code []byte, entry uint64, visit func(end int, callee uint64)) {
	arm64Uses(code, entry, func(u arm64Use) {
		if u.kind == accessCall {
			visit(u.offset+arm64Length, u.addr)
		}
	})
}

func arm64FieldsUsed(code []byte) (fields uint64) {
	arm64Uses(code, 0, func(u arm64Use) {
		if u.kind == accessLoad && !u.global {
			fields |= fieldBit(u.addr)
		}
	})
	return fields
}
