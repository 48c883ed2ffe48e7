// Package page splits a text into lines, and takes off what threads, chats and logs wrap around a
// program's output: quoting, code fences, log prefixes and escaped newlines.
package page

import (
	"html"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/read/saved"
)

// MaxLines bounds a text, since each line costs about 30 bytes however short it is. A goroutine dump
// of 128 MiB has about three million.
const MaxLines = 5_000_000

// Break stands for a code fence, or for a line that has been taken. No format goes on across it.
const Break = "```"

// ErrTooManyLines is the error for a text of more than MaxLines.
const ErrTooManyLines = saved.Limit("longer than the limit of 5,000,000 lines for one text; give only the part that shows memory")

// A Page is a text as clean lines. Several may come from one line of the text.
type Page struct {
	Lines []string
	// Unended says that the text stops with no newline, so its last line may be cut short.
	Unended bool
	// Skimmed says that lines of a long log were passed over.
	Skimmed bool
	notes   []note
}

// A note is what a line's wrapping said.
type note struct {
	number int32
	// seconds is the Unix time in a log prefix, or 0.
	seconds        uint32
	quoted, logged bool
}

// Number returns the number, from 1, that a line has in the text.
func (p *Page) Number(i int) int { return int(p.notes[i].number) }

// Quoted reports whether a line was quoted with ">", and so may repeat an earlier one.
func (p *Page) Quoted(i int) bool { return p.notes[i].quoted }

// Logged reports whether a line had a log's prefix.
func (p *Page) Logged(i int) bool { return p.notes[i].logged }

// Take replaces the lines from one index to another, both included, with Break.
func (p *Page) Take(from, to int) {
	for i := from; i <= to; i++ {
		p.Lines[i] = Break
	}
}

// New splits and cleans a text. Of a line of a JSON log it keeps the message, or the whole line if only
// that is wanted. Of a long log it keeps only the lines near a mark, which has three bytes or more.
func New(text string, wanted func(string) bool, marks []string) (*Page, error) {
	count := strings.Count(text, "\n") + 1
	if count > MaxLines {
		return nil, ErrTooManyLines
	}
	b := builder{wanted: wanted, Page: &Page{Lines: make([]string, 0, count), notes: make([]note, 0, count), Unended: !strings.HasSuffix(text, "\n")}}
	var n note
	skim, offset := newSkimmer(text, marks), 0
	for line := range strings.Lines(text) {
		if n.number++; skim == nil || !skim.skips(line, offset) {
			b.add(strings.TrimRight(line, "\r\n"), n, 0)
		} else if b.Skimmed = true; len(b.Lines) == 0 || b.Lines[len(b.Lines)-1] != Break {
			b.emit(Break, n)
		}
		offset += len(line)
		if len(b.Lines) > MaxLines {
			return nil, ErrTooManyLines
		}
	}
	return b.Page, nil
}

type builder struct {
	*Page
	wanted func(string) bool
	fenced bool
	// indent is that of the open fence, as in a list's item.
	indent int
}

// maxDepth is how often a line is unfolded: a JSON log inside a JSON log inside a thread's JSON.
const maxDepth = 3

// escapes are what syslog and dmesg make of the newlines and tabs inside one message.
var escapes = strings.NewReplacer("#012", "\n", `\x0a`, "\n", "#011", "\t")

func (b *builder) add(line string, n note, depth int) {
	line, quoted := unquote(line)
	n.quoted = n.quoted || quoted
	line, closes := b.unfence(line, n)
	if line == "" && closes {
		b.emit(Break, n)
		return
	}
	line, stamp, logged := cutPrefixes(line)
	n.logged = n.logged || logged
	n.setTime(stamp)

	inner, folded := "", false
	if depth < maxDepth {
		inner, folded = unfold(line, &n)
		folded = folded && (!n.logged || !b.wanted(line) || b.wanted(inner))
	}
	if folded {
		for part := range strings.Lines(inner) {
			if len(b.Lines) <= MaxLines {
				b.add(strings.TrimRight(part, "\r\n"), n, depth+1)
			}
		}
	} else {
		if strings.Contains(line, "&gt;") || strings.Contains(line, "&#34;") || strings.Contains(line, "&quot;") {
			line = html.UnescapeString(line)
		}
		b.emit(line, n)
	}
	if closes {
		b.emit(Break, n)
	}
}

func (b *builder) emit(line string, n note) {
	b.Lines, b.notes = append(b.Lines, line), append(b.notes, n)
}

func (n *note) setTime(t time.Time) {
	if seconds := t.Unix(); seconds > 0 && seconds == int64(uint32(seconds)) {
		n.seconds = uint32(seconds)
	}
}

// unfold returns the lines that are folded into one, if there are any.
func unfold(line string, n *note) (string, bool) {
	if record, ok := parseRecord(line); ok {
		n.logged = n.logged || record.logged
		n.setTime(record.time)
		return record.text, true
	}
	if strings.Contains(line, "#01") || strings.Contains(line, `\x0a`) {
		unfolded := escapes.Replace(line)
		return unfolded, unfolded != line
	}
	return "", false
}

// unquote takes off any depth of "> ".
func unquote(line string) (rest string, quoted bool) {
	for {
		after, ok := strings.CutPrefix(strings.TrimLeft(line, " "), ">")
		if !ok {
			return line, quoted
		}
		line, quoted = strings.TrimPrefix(after, " "), true
	}
}

// unfence takes off fences and their indentation. A fence before the content becomes a line, and
// closes tells of one after it.
func (b *builder) unfence(line string, n note) (content string, closes bool) {
	trimmed := strings.TrimSpace(line)
	if rest, ok := cutFence(trimFenceLead(trimmed)); ok {
		b.fenced, b.indent = !b.fenced, 0
		if b.fenced {
			b.indent = strings.IndexAny(line, "`~<")
		}
		// One word names the language. More is content, as chats have it.
		if !strings.ContainsAny(strings.TrimSpace(rest), " \t`:") && !strings.ContainsAny(rest, "0123456789") {
			return "", true
		}
		b.emit(Break, n)
		line, trimmed = rest, strings.TrimSpace(rest)
	} else {
		for i := 0; i < b.indent && line != "" && (line[0] == ' ' || line[0] == '\t'); i++ {
			line = line[1:]
		}
	}
	for _, end := range [...]string{"```", "</code></pre>", "</pre>"} {
		if strings.HasSuffix(trimmed, end) {
			b.fenced, b.indent = false, 0
			return line[:strings.LastIndex(line, end)], true
		}
	}
	if len(trimmed) > 2 && trimmed[0] == '`' && strings.IndexByte(trimmed[1:], '`') == len(trimmed)-2 {
		return trimmed[1 : len(trimmed)-1], false
	}
	return line, false
}

// trimFenceLead takes off a list's bullet or number, behind which a fence may open.
func trimFenceLead(line string) string {
	if rest := strings.TrimLeft(line, "-*+.0123456789"); strings.HasPrefix(rest, " ") {
		return strings.TrimLeft(rest, " ")
	}
	return line
}

func cutFence(line string) (rest string, ok bool) {
	switch {
	case strings.HasPrefix(line, "```"), strings.HasPrefix(line, "~~~"):
		return strings.TrimLeft(line, line[:1]), true
	case strings.HasPrefix(line, "<pre>"):
		return strings.TrimPrefix(line[len("<pre>"):], "<code>"), true
	}
	return "", false
}
