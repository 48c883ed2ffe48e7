// Package saved undoes what editors, shells and archivers do to evidence on its way to a file. It
// decodes and cleans text, walks archives in memory within limits, and names the files that people
// save in place of evidence. It never touches the disk.
package saved

import (
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrBinary is what Text returns for content that is not text, and that it has no better name for.
var ErrBinary = errors.New("this is not text")

// maxTextSize bounds a text, which is in memory twice while it is read. A dump of 100,000 goroutines fits.
const maxTextSize = 128 << 20

const textSize Limit = "larger than the limit of 128 MiB for one text; leave it out, or give only the part that shows memory"

const (
	// headSize is how much of a file's start decides what it is. It holds a gzip header and the
	// first block's tables many times over.
	headSize = 8 << 10
	// binaryShare is the share of control characters above which content is not text. Compressed
	// data has 9%, a protocol buffer far more, and a terminal's log next to none.
	binaryShare = 0.03
	// fewControls are allowed whatever their share, so that a bare number survives a stray one.
	fewControls = 2

	escape = 0x1b
	bell   = 0x07
	// longestSequence bounds an escape sequence. The longest are links, with their URL.
	longestSequence = 2 << 10
)

// shownColour is a colour code whose escape character was made visible, as gh and GitHub do.
var shownColour = regexp.MustCompile(`^(\^\[|\x{fffd}|\x{241b})\[[0-9;]*[mK]`)

// Text returns a file's content as UTF-8 in which lines end in LF, every space is a plain space or a
// tab, and nothing is invisible. Lines keep the numbers that an editor gives them. Text is UTF-8,
// or UTF-16 with a byte-order mark, and any other byte is read as a space.
//
// For a picture, a document or a ruined profile, the error says what happened and what to do. For
// other content that is not text, intact gzip included, it is ErrBinary.
func Text(data []byte) (string, error) {
	head := decode(headOf(data))
	if err := mistake(data, head); err != nil {
		return "", err
	}
	if isGzip(data) || isBinary(head) {
		return "", ErrBinary
	}
	if text := decode(data); len(text) <= maxTextSize {
		return Clean(text), nil
	}
	return "", textSize
}

func decode(data []byte) string {
	decoded, _, _ := transform.String(utf.BOMOverride(encoding.Nop.NewDecoder()), string(data)) // Neither decoder fails.
	return decoded
}

func headOf(data []byte) []byte { return data[:min(len(data), headSize)] }

func isBinary(head string) bool {
	// A crash can leave a log padded with zeros.
	text := strings.TrimRight(head, "\x00")
	if len(text) == 0 {
		return len(head) > 0
	}
	controls := 0
	for _, b := range []byte(text) {
		if b < bell || b > '\r' && b < ' ' && b != escape {
			controls++
		}
	}
	if controls <= fewControls {
		return 2*controls >= len(text)
	}
	return float64(controls) > binaryShare*float64(len(text))
}

// Clean takes out what is invisible, and makes spaces and the ends of lines plain.
func Clean(data string) string {
	if plainLength(data) == len(data) {
		return data
	}
	out := lines{afterLF: strings.Contains(data, "\n")}
	out.text.Grow(len(data))
	for len(data) > 0 {
		if n := plainLength(data); n > 0 {
			out.write(data[:n])
			data = data[n:]
			continue
		}
		if n := sequenceLength(data); n > 0 {
			data = data[n:]
			continue
		}
		r, n := utf8.DecodeRuneInString(data)
		out.writeRune(r)
		data = data[n:]
	}
	out.breakLines()
	return out.text.String()
}

// plain marks the bytes that need no second look.
var plain = func() (is [256]bool) {
	for b := range is {
		is[b] = b >= ' ' && b <= '~' && b != '^' || b == '\n' || b == '\t'
	}
	return is
}()

func plainLength(data string) (n int) {
	for n < len(data) && plain[data[n]] {
		n++
	}
	return n
}

// sequenceLength measures the escape sequence that data starts with, or returns 0. Unlike a
// terminal, it ends every sequence with its line, so one that was cut short swallows no more.
func sequenceLength(data string) int {
	if data[0] == escape {
		line := data[:min(len(data), longestSequence)]
		_, _, n, _ := ansi.DecodeSequence(line, ansi.NormalState, nil)
		return strings.IndexAny(line[:n]+"\n", "\r\n")
	}
	if !strings.Contains(data[:min(len(data), len("\ufffd["))], "[") {
		return 0
	}
	return len(shownColour.FindString(data[:min(len(data), longestSequence)]))
}

// lines builds text in which only LF ends a line.
type lines struct {
	text strings.Builder
	// returns counts the CRs that will end lines unless an LF comes next.
	returns int
	// afterLF says that the line is empty so far, and follows an LF or starts a text that has one.
	// A CR there is a terminal moving its cursor.
	afterLF bool
}

func (l *lines) write(text string) {
	if text[0] == '\n' {
		l.returns = 0
	}
	l.breakLines()
	l.text.WriteString(text)
	l.afterLF = text[len(text)-1] == '\n'
}

func (l *lines) writeRune(r rune) {
	switch {
	case r == '\r':
		if !l.afterLF {
			l.returns++
		}
	case unicode.IsSpace(r), r == utf8.RuneError:
		l.write(" ")
	case !unicode.In(r, unicode.Cc, unicode.Cf):
		l.write(string(r))
	}
}

func (l *lines) breakLines() {
	for ; l.returns > 0; l.returns-- {
		l.text.WriteByte('\n')
	}
}
