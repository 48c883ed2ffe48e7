package page

import (
	"math"
	"strings"
)

const (
	// A text of skimFrom is searched in about a second, and one that is longer is mostly a log.
	skimFrom = 8 << 20
	// markReach is how far from a mark a line may still belong to its piece: a hundred lines of a JSON log.
	markReach = 16 << 10
	// clockReach is how far into its line a logger puts the time.
	clockReach = 64
)

// A skimmer passes over the lines of a long log that are far from every mark of a format. It keeps the
// marks by a hash of their first three bytes, so that one pass finds any of them.
type skimmer struct {
	text  string
	marks [1 << 12][]string
	// next is the offset of the first mark that is not out of reach behind.
	next int
}

func slot(s string) uint32 {
	return (uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16) * 0x9e3779b1 >> 20
}

// newSkimmer returns nil for a text that is short enough to be read whole.
func newSkimmer(text string, marks []string) *skimmer {
	if len(text) < skimFrom {
		return nil
	}
	s := &skimmer{text: text}
	for _, mark := range marks {
		s.marks[slot(mark)] = append(s.marks[slot(mark)], mark)
	}
	s.next = s.find(0)
	return s
}

func (s *skimmer) find(from int) int {
	for rest := s.text[from:]; len(rest) >= 3; rest = rest[1:] {
		for _, mark := range s.marks[slot(rest)] {
			if strings.HasPrefix(rest, mark) {
				return len(s.text) - len(rest)
			}
		}
	}
	return math.MaxInt
}

// skips says whether to pass over the line at an offset. Offsets must not go back.
func (s *skimmer) skips(line string, offset int) bool {
	if s.next < offset-markReach {
		s.next = s.find(offset - markReach)
	}
	return s.next > offset+len(line)+markReach && isLogged(line)
}

// isLogged reports whether a line is JSON, or has a time of day and then words, as a table's row has not.
func isLogged(line string) bool {
	clocked := false
	for i := 0; i < len(line)-3 && line[0] != '{' && (clocked || i < clockReach); i++ {
		if clocked = clocked || line[i] == ':' && line[i+3] == ':'; clocked && line[i] == ' ' && min(line[i+2], line[i+3]) >= 'a' {
			return true
		}
	}
	return strings.HasPrefix(line, `{"`)
}
