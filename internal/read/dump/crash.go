package dump

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// crashReach is how many lines may part the message from the allocating goroutine. The stack of the
// runtime's own thread lies between them.
const crashReach = 80

var (
	outOfMemory = regexp.MustCompile(`^fatal error: (?:runtime: )?(?:out of memory|cannot allocate memory|cannot map pages in arena)`)
	// refused comes just before that message. Its size is the request, rounded up to as much as 4 MiB.
	refused = regexp.MustCompile(`^runtime: (?:out of memory: cannot allocate|VirtualAlloc of) (\d{1,16})(?:-byte block \((\d{1,16}) in use| bytes)`)
	// allocation has the request as its first argument. One with a question mark was lost in a register.
	allocation = regexp.MustCompile(`^runtime\.(?:mallocgc\w*|largeAlloc)\(0x([0-9a-f]{1,13})[,)]`)
	// mapping has the request, rounded up as that of refused is, as its second argument.
	mapping = regexp.MustCompile(`^runtime\.[sS]ysMap\w*\(0x[0-9a-f]+\??, 0x([0-9a-f]{1,13})[,)]`)
)

// FindCrashes returns the runtime's reports of running out of memory, and stops once it has more than
// most. The origin of a crash holds only the index of a line.
func FindCrashes(lines []string, most int) (crashes []evidence.Crash) {
	for i := 0; i < len(lines) && len(crashes) <= most; i++ {
		if !strings.Contains(lines[i], "fatal error: ") || !outOfMemory.MatchString(trim(lines[i])) {
			continue
		}
		crash := evidence.Crash{Origin: evidence.Origin{Line: i}}
		for _, line := range lines[max(i-2, 0):i] {
			if m := refused.FindStringSubmatch(trim(line)); m != nil {
				crash.Request, _ = strconv.ParseFloat(m[1], 64) // The pattern admits only numbers, or nothing.
				crash.InUse, _ = strconv.ParseFloat(m[2], 64)
			}
		}
		readAllocation(&crash, lines[i+1:])
		crashes = append(crashes, crash)
	}
	return crashes
}

// readAllocation reads the first goroutine of a crash, if that was running.
func readAllocation(crash *evidence.Crash, lines []string) {
	var g goroutine
	end := min(len(lines), crashReach)
	for i := 0; i < end && !strings.HasPrefix(lines[i], "fatal error: "); i++ {
		line := trim(lines[i])
		m := allocation.FindStringSubmatch(line)
		if m == nil && crash.Request == 0 {
			m = mapping.FindStringSubmatch(line)
		}
		if m != nil {
			size, _ := strconv.ParseUint(m[1], 16, 64)
			crash.Request = float64(size)
		}
		if crash.Frames != nil || !g.parseHeader(line) || g.id == 0 {
			continue
		}
		if end = min(g.parseStack(lines, i)+1, i+crashReach); g.state != "running" {
			return
		}
		crash.Frames = cloneFrames(g.stack())
	}
}
