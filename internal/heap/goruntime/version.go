package goruntime

import (
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"io"
	"regexp"
	"strconv"
)

// A release holds what differs between Go releases and cannot be read from the binary's own type
// descriptors. To add one, compare the runtime's source with the constants here, and run make e2e.
type release struct {
	// The kinds of special record (runtime/mheap.go), or 0 for one that the release lacks.
	finalizer, weakHandle, profile, cleanup uint8
	// cleanupWords is the size of a cleanup: a closure, or since 1.26 a caller, a function and an argument.
	cleanupWords uint64
	// cleanupQueue reports that due cleanups have a queue apart from the finalizers'.
	cleanupQueue bool
	// directInFlags reports that a type's "direct interface" bit is among its flags, not in its kind.
	directInFlags bool
	// etypesWord is where moduledata has the end of the descriptors, which describe the rest of it.
	etypesWord uint64
	// mapTypeSize is the size of a map's descriptor.
	mapTypeSize uint64
	// bucketMaps reports that maps are chains of buckets, not Swiss tables.
	bucketMaps bool
	// shortSpecials reports that a special record's offset has 16 bits, so that its header is two words.
	shortSpecials bool
	// gcPrograms reports that the runtime gives an object of a very large type a mask of its own, outside the heap.
	gcPrograms bool
	// plainTimers reports that a processor's timers are a slice of pointers.
	plainTimers bool
}

const supportedReleases = "Go 1.22 to 1.27"

// releaseOf accepts suffixes, as in "go1.26rc1" and "go1.25.5 X:boringcrypto".
func releaseOf(version string) (release, error) {
	minor := 0
	if match := regexp.MustCompile(`^go1\.(\d+)`).FindStringSubmatch(version); match != nil {
		minor, _ = strconv.Atoi(match[1])
	}
	switch minor {
	case 22:
		return release{finalizer: 1, profile: 2, etypesWord: 38, mapTypeSize: 88, bucketMaps: true, shortSpecials: true, gcPrograms: true, plainTimers: true}, nil
	case 23:
		return release{finalizer: 1, weakHandle: 2, profile: 3, etypesWord: 38, mapTypeSize: 88, bucketMaps: true, shortSpecials: true, gcPrograms: true}, nil
	case 24:
		return release{finalizer: 1, weakHandle: 2, profile: 3, cleanup: 6, cleanupWords: 1, etypesWord: 38, mapTypeSize: 112}, nil
	case 25:
		return release{finalizer: 2, weakHandle: 3, profile: 4, cleanup: 7, cleanupWords: 1, cleanupQueue: true, etypesWord: 38, mapTypeSize: 112}, nil
	case 26:
		return release{finalizer: 2, weakHandle: 3, profile: 4, cleanup: 7, cleanupWords: 3, cleanupQueue: true, directInFlags: true, etypesWord: 38, mapTypeSize: 112}, nil
	case 27:
		return release{finalizer: 2, weakHandle: 3, profile: 4, cleanup: 7, cleanupWords: 3, cleanupQueue: true, directInFlags: true, etypesWord: 39, mapTypeSize: 136}, nil
	}
	return release{}, unsupported(strconv.Quote(version))
}

// versionOf names the Go that built an executable whose runtime is too old to read, or returns "" if no Go did.
func versionOf(executable io.ReaderAt) string {
	if info, err := buildinfo.Read(executable); err == nil {
		return strconv.Quote(info.GoVersion)
	}
	// Build information came with Go 1.13.
	if file, err := elf.NewFile(executable); err == nil && file.Section(".gopclntab") != nil {
		return "an old version of Go"
	}
	return ""
}

func unsupported(version string) error {
	return fmt.Errorf("it was built with %s, and this caulk decodes %s; rebuild it with one of those, use a caulk that knows its version, or use caulk diagnose on the program's profiles", version, supportedReleases)
}

// What all the supported releases share. What differs by processor is in arch.go.
const (
	wordSize   = 8
	pageShift  = 13
	pageSize   = 1 << pageShift
	arenaShift = 26
	// addressBits bounds the heap's addresses.
	addressBits = 48

	// maxBitmapObject is the largest object whose pointers are marked at the end of its span.
	// Larger ones start with their type, or have a span to themselves.
	maxBitmapObject = 512
	mallocHeader    = 8
	// Green Tea keeps inlineMarkBytes after that bitmap, for objects of at least minInlineMarked bytes.
	inlineMarkBytes = 128
	minInlineMarked = 16
	spanInUse       = 1

	// A special record is next, offset, kind, and then what its kind adds.
	specialOffset  = 8
	specialKind    = 16
	specialPayload = 24
	// With shortSpecials, the kind and the payload come sooner.
	shortSpecialKind    = 10
	shortSpecialPayload = 16

	// A profile bucket ends with its stack's depth and its stack.
	bucketDepth = 40
	bucketStack = 48

	// A block of due finalizers is alllink, next, a count and entries, which start with fn and arg.
	finalizerBlockCount   = 16
	finalizerBlockEntries = 24
	finalizerBlockSize    = 4096
	finalizerSize         = 40

	// A block of due cleanups is a list node, alllink, a count and entries.
	cleanupQueueAllLine = 2 // the cache line of the queue that heads the list of all blocks
	cleanupBlockLink    = 16
	cleanupBlockCount   = 24
	cleanupBlockEntries = 32
	cleanupBlockSize    = 512

	// A goroutine's status.
	statusIdle      = 0
	statusRunning   = 2
	statusDead      = 6
	statusDeadExtra = 11
	statusScanBit   = 0x1000

	// mapHeaderSize is the size of the object that a map value points to. Its first word counts the entries.
	mapHeaderSize = 48
)
