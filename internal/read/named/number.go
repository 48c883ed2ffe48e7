package named

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/units"
)

// maxNumber is more than any size or count, and than the nanoseconds since 1970.
const maxNumber = 1e19

// A number is as it was written.
type number struct {
	value float64
	// unit is the bytes in its unit, or 0 if it has none.
	unit float64
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|' ' && c|' ' <= 'z' }

// span returns the length of the start of s whose bytes pass a test.
func span(s string, test func(byte) bool) int {
	n := 0
	for n < len(s) && test(s[n]) {
		n++
	}
	return n
}

// unitSize returns the bytes in a unit, or 0. Programs divide by 1024, whether they write M, MB or MiB.
func unitSize(unit string) float64 {
	if unit == "" || len(unit) > len("bytes") {
		return 0
	}
	switch unit = strings.ToLower(unit); unit[1:] {
	case "", "b", "i", "ib", "ytes":
		if power := strings.IndexByte("bkmgt", unit[0]); power >= 0 {
			return math.Ldexp(1, 10*power)
		}
	}
	return 0
}

// cutNumber reads the number that starts s, with any unit of size. It fails for a percentage, a
// time of day, or a number with any other unit joined to it.
func cutNumber(s string) (n number, rest string, ok bool) {
	end := span(s, isDigit)
	for end > 0 && end+1 < len(s) && (s[end] == '.' || s[end] == ',') && isDigit(s[end+1]) {
		end += 1 + span(s[end+1:], isDigit)
	}
	if end > 0 && (strings.HasPrefix(s[end:], "e+") || strings.HasPrefix(s[end:], "E+")) {
		end += 2 + span(s[end+2:], isDigit)
	}
	digits, rest := s[:end], s[end:]
	if comma := strings.LastIndexByte(digits, ','); comma > 0 && strings.Contains(digits[:comma], ".") {
		digits = strings.ReplaceAll(digits, ".", "") // 1.250,5
	} else if whole, after, found := strings.Cut(digits, ","); found && len(whole) <= 3 && span(after, isDigit) == 3 {
		digits = strings.ReplaceAll(digits, ",", "")
	}
	value, err := strconv.ParseFloat(strings.Replace(digits, ",", ".", 1), 64)
	spaced := strings.TrimPrefix(rest, " ")
	word := span(spaced, isLetter)
	// A word before a sign is the next label.
	if unit := unitSize(spaced[:word]); unit > 0 && !strings.ContainsAny(spaced[word:min(word+1, len(spaced))], "=:/") {
		n.unit, rest = unit, spaced[word:]
	}
	n.value = value
	joined := rest != "" && (isLetter(rest[0]) || rest[0] == ':' || rest[0] == '-') || strings.HasPrefix(spaced, "%")
	return n, rest, err == nil && value <= maxNumber && !joined
}

// elapsed reads a length of time such as "51s", "T+1h30m", "after 2 days" or "Day 3".
func elapsed(s string) (time.Duration, bool) {
	s = strings.ToLower(s)
	for _, lead := range [...]string{"after", "t", "=", "+", "~"} {
		s = strings.TrimSpace(strings.TrimPrefix(s, lead))
	}
	if d, err := time.ParseDuration(s); err == nil {
		return d, d >= 0
	}
	if word := span(s, isLetter); word > 0 {
		s = strings.TrimSpace(s[word:]) + s[:word]
	}
	if s == "" || !isDigit(s[0]) {
		return 0, false
	}
	d, err := units.ParseSpan(s)
	return d, err == nil || s[0] == '0' && span(s[1:], isDigit) == 0 && !strings.ContainsAny(s, ".:")
}
