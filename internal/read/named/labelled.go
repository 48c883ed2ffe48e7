package named

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/dates"
)

const (
	// enough is how many figures make a printout, and not a sentence that quotes one or two. They may
	// be of one reading, or of as many readings with the same labels.
	enough = 3
	// maxLine is more than expvar's line takes, with its 256 pauses and its size classes.
	maxLine = 32 << 10
	// maxLabel is the most words in a label, as in gops's "next-gc: when heap-alloc >=".
	maxLabel = 5
	// maxLead is how much of a line is searched for the time at which it was logged.
	maxLead = 80
	// maxFields is how many fields a logger puts before the figures.
	maxFields = 10
)

// stems spare most lines the search for labels. A printout has one in its first line that matters.
var stems = [...]string{"lloc", "eap", "Sys", "nuse", "RSS", "rss", "Rss", "esident", "oroutine", "orking"}

// MayLabel reports whether a line could start a block.
func MayLabel(line string) bool {
	for _, stem := range stems {
		if strings.Contains(line, stem) {
			return len(line) <= maxLine
		}
	}
	return false
}

// A Block is the neighbouring lines of one reading. It is small, since a log may hold millions.
type Block struct {
	// From and To are the indexes of its first and last line.
	From, To int
	// Cycle is NumGC plus one, or 0 if the block does not give it.
	Cycle uint32
	// shape has a bit for each field.
	shape uint32
}

// FindBlocks returns the printouts of labelled figures in lines, in order.
func FindBlocks(lines []string) []Block {
	var blocks []Block
	// seen counts the blocks of each shape. One that is a printout by itself counts as enough.
	seen := map[uint32]int{}
	for i := 0; i < len(lines); i++ {
		if !MayLabel(lines[i]) {
			continue
		}
		var p printout
		if to := p.read(lines, i); p.shape != 0 {
			b := Block{From: i, To: to, shape: p.shape}
			if p.fields[numGC].known {
				b.Cycle = uint32(p.fields[numGC].value) + 1
			}
			if n := bits.OnesCount32(b.shape); n >= enough || n > 1 && !p.inSentence {
				seen[b.shape] += enough
			}
			seen[b.shape]++
			blocks, i = append(blocks, b), to
		}
	}
	return slices.DeleteFunc(blocks, func(b Block) bool { return seen[b.shape] < enough })
}

// Read returns what a block says. unitless tells of a heap whose size has no unit, and cannot be bytes.
func (b Block) Read(lines []string) (r Reading, unitless bool) {
	var p printout
	p.read(lines[:b.To+1], b.From)
	// The footer of a heap profile is the runtime's own, and so in bytes.
	if !strings.HasPrefix(strings.TrimSpace(lines[b.From]), "# ") {
		unitless = p.fields.dropBare() && p.fields[alloc].bare
	}
	r = p.Reading
	r.Line, r.Figures = b.From, p.fields.figures()
	// In indented JSON, the time is another field of the object.
	lead := lines[b.From][:min(p.start, maxLead)]
	for i := b.From - 1; i >= max(b.From-maxFields, 0) && strings.HasPrefix(strings.TrimSpace(lines[i]), `"`); i-- {
		if name, value, _ := strings.Cut(lines[i], ":"); columnsOf([]string{name})[0].field == moment {
			lead = value[:min(len(value), maxLead)]
		}
	}
	if m, ok := dates.Find(lead); ok && m.HasYear {
		r.Date = m.Date
	}
	return r, unitless
}

// Footer reads the MemStats that end a heap profile's text, if they start at a line.
func Footer(lines []string, from int) (figures evidence.Figures, to int) {
	var p printout
	if from >= len(lines) || !strings.Contains(lines[from], "MemStats") && !strings.Contains(lines[from], "Alloc = ") {
		return figures, from
	}
	to = p.read(lines, from)
	return p.fields.figures(), to
}

// A printout gathers the labelled figures of some lines.
type printout struct {
	Reading
	fields fields
	shape  uint32
	// labels are as they were written. MemStats has two for one field, Alloc and HeapAlloc.
	labels [fieldCount]string
	// start is the offset of the first label in its line, and inSentence says that words come before one.
	start      int
	inSentence bool
}

// read takes lines until a label comes again or the printout ends, and returns the index of its last line.
func (p *printout) read(lines []string, from int) (to int) {
	to = from
	for i := from; i < len(lines) && len(lines[i]) <= maxLine; i++ {
		found, repeats := p.readLine(lines[i])
		line := strings.TrimLeft(lines[i], "#-*|\" \t")
		switch {
		case repeats, !found && p.shape == 0 && line != "runtime.MemStats" && line != "":
			return to
		case found, isOtherField(line):
			to = i
		case strings.Trim(line, ".… ") != "" && p.shape != 0:
			return to
		}
	}
	return to
}

// isOtherField reports whether a line is a field that is not read, or a part of a list of pauses or size classes.
func isOtherField(line string) bool {
	name := span(line, func(c byte) bool { return isLetter(c) || c == '-' || c == '_' })
	rest := strings.TrimLeft(line[name:], "\" \t")
	if name == 0 {
		return line != "" && strings.Trim(line, "0123456789[]{}, ") == ""
	}
	value := strings.TrimLeft(rest, "=:| \t")
	return value != rest && value != "" && (isDigit(value[0]) || value[0] == '[' || strings.HasPrefix(value, "true") || strings.HasPrefix(value, "false"))
}

// readLine adds a line's figures, unless its first is known already. Of two with one label, the first counts.
func (p *printout) readLine(line string) (found, repeats bool) {
	// The scavenger's trace gives its unit once, at the end.
	var lineUnit float64
	if strings.HasSuffix(line, "(MB)") {
		lineUnit = unitSize("MB")
	}
	leads := false
	for at, after := 1, 0; at < len(line); at++ {
		if !isDigit(line[at]) || strings.IndexByte("=:|\"~* \t", line[at-1]) < 0 {
			continue
		}
		name := strings.TrimRight(line[after:at], "=:>|\"~*` \t")
		f, unit, start := labelEnding(name)
		if f == unknown {
			continue
		}
		leads = leads || after == 0 && strings.Trim(line[:start], "#-*|{\"` \t") == ""
		if !leads && !strings.ContainsAny(line[after+len(name):at], "=:|") {
			continue // Only a sign, or the start of the line, tells a label from a word.
		}
		if f == moment {
			word, _, _ := strings.Cut(line[at:], " ")
			if d, ok := elapsed(strings.TrimRight(word, `,;"`)); ok && !p.Clocked {
				p.Elapsed, p.Clocked = d, true
			}
			continue
		}
		n, rest, ok := cutValue(line[at:], f)
		if !ok {
			continue
		}
		if !found && p.labels[f] == name[start:] {
			return false, true
		}
		if p.shape == 0 {
			p.start = after + start
		}
		if n.unit == 0 && f.isSize() {
			n.unit = max(unit, lineUnit)
		}
		p.fields.set(f, n)
		p.labels[f] = cmp.Or(p.labels[f], name[start:])
		found, p.shape, p.inSentence = true, p.shape|1<<f, p.inSentence || !leads
		after = len(line) - len(rest)
		at = after
	}
	return found, false
}

// labelEnding returns the longest label with which a text ends, and its offset.
func labelEnding(text string) (f field, unit float64, start int) {
	for i, words := len(text)-1, 0; i >= 0 && words < maxLabel && !isDigit(text[i]); i-- {
		if !isLetter(text[i]) || i > 0 && (isLetter(text[i-1]) || text[i-1] == '_' || text[i-1] == '-' && i > 1 && isLetter(text[i-2])) {
			continue
		}
		if longer, longerUnit := lookUp(text[i:], labels); longer != unknown {
			f, unit, start = longer, longerUnit, i
		}
		words++
	}
	return f, unit, start
}

// cutValue reads a number. Of gops's "1.5MB (1572864 bytes)" and of "Stack = in use / mapped", the second counts.
func cutValue(s string, f field) (number, string, bool) {
	n, rest, ok := cutNumber(s)
	second, exact := strings.CutPrefix(rest, " (")
	if f == stackSys || f == spanSys || f == cacheSys {
		second = strings.TrimPrefix(second, " / ")
	}
	if ok && second != rest {
		if m, after, ok := cutNumber(second); ok && (!exact || m.unit == 1) {
			return m, after, true
		}
	}
	return n, rest, ok
}
