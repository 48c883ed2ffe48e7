// Package saved undoes what editors, shells and archivers do to evidence on its way to a file. It
// decodes and cleans text, walks archives in memory within limits, and names the files that people
// save in place of evidence. It never touches the disk.
package saved

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrBinary is what Text returns for content that is not text, and that it has no better name for.
var ErrBinary = errors.New("this is not text")

// ErrTooLong is what Text returns for a text that is past its limit.
var ErrTooLong = errors.New("the text is too long")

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
	// longestColour bounds the search for a colour code. One that sets both colours in RGB has 40 bytes.
	longestColour = 64
)

// shownColour is a colour code whose escape character was made visible, as gh and GitHub do.
var shownColour = regexp.MustCompile(`^(\^\[|\x{fffd}|\x{241b})\[[0-9;]*[mK]`)

// Text returns a file's content as UTF-8 in which lines end in LF, every space is a plain space or a
// tab, and nothing is invisible. Lines keep the numbers that an editor gives them. Text is UTF-8,
// or UTF-16 with a byte-order mark, and any other byte is read as a space.
//
// For a picture, a document or a ruined profile, the error says what happened and what to do. For
// other content that is not text, intact gzip included, it is ErrBinary.
func Text(data []byte, most int) (string, error) {
	head := decode(headOf(data))
	if err := mistake(data, head); err != nil {
		return "", err
	}
	if isGzip(data) || isBinary(head) {
		return "", ErrBinary
	}
	if data = decode(data); len(data) > most {
		return "", ErrTooLong
	}
	return clean(data), nil
}

func decode(data []byte) []byte {
	decoded, _, _ := transform.Bytes(utf.BOMOverride(encoding.Nop.NewDecoder()), data) // Neither decoder fails.
	return decoded
}

func headOf(data []byte) []byte { return data[:min(len(data), headSize)] }

func isBinary(head []byte) bool {
	// A crash can leave a log padded with zeros.
	text := bytes.TrimRight(head, "\x00")
	if len(text) == 0 {
		return len(head) > 0
	}
	controls := 0
	for _, b := range text {
		if b < bell || b > '\r' && b < ' ' && b != escape {
			controls++
		}
	}
	if controls <= fewControls {
		return 2*controls >= len(text)
	}
	return float64(controls) > binaryShare*float64(len(text))
}

func clean(data []byte) string {
	out := lines{afterLF: bytes.IndexByte(data, '\n') >= 0}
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
		r, n := utf8.DecodeRune(data)
		out.writeRune(r)
		data = data[n:]
	}
	out.breakLines()
	return out.text.String()
}

// plainLength measures the start of data that needs no second look.
func plainLength(data []byte) int {
	for i, b := range data {
		if (b < ' ' || b > '~' || b == '^') && b != '\n' && b != '\t' {
			return i
		}
	}
	return len(data)
}

// sequenceLength measures the escape sequence that data starts with, or returns 0. Unlike a
// terminal, it ends every sequence with its line, so one that was cut short swallows no evidence.
func sequenceLength(data []byte) int {
	if data[0] != escape {
		if bytes.IndexByte(data[:min(len(data), len("\ufffd["))], '[') < 0 {
			return 0
		}
		return len(shownColour.Find(data[:min(len(data), longestColour)]))
	}
	if len(data) == 1 {
		return 1
	}
	switch data[1] {
	case '[':
		return finalByte(data, 2, '?')
	case ']', 'P', 'X', '^', '_':
		// A title or a link. It ends in a bell, or in ESC \, which is a sequence of its own.
		if end := bytes.IndexAny(data[2:], "\a\x1b\r\n"); end >= 0 && (data[2+end] == bell || data[2+end] == escape) {
			return 2 + end
		}
		return 2
	}
	return finalByte(data, 1, '/')
}

// finalByte returns the offset after a run of bytes from ' ' to last, and the printable one that ends it.
func finalByte(data []byte, i int, last byte) int {
	for i < len(data) && data[i] >= ' ' && data[i] <= last {
		i++
	}
	if i < len(data) && data[i] > last && data[i] <= '~' {
		i++
	}
	return i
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

func (l *lines) write(text []byte) {
	if text[0] == '\n' {
		l.returns = 0
	}
	l.breakLines()
	l.text.Write(text)
	l.afterLF = text[len(text)-1] == '\n'
}

func (l *lines) writeRune(r rune) {
	switch {
	case r == '\r':
		if !l.afterLF {
			l.returns++
		}
	case unicode.IsSpace(r), r == utf8.RuneError:
		l.write([]byte{' '})
	case !unicode.In(r, unicode.Cc, unicode.Cf):
		var encoded [utf8.UTFMax]byte
		l.write(utf8.AppendRune(encoded[:0], r))
	}
}

func (l *lines) breakLines() {
	for ; l.returns > 0; l.returns-- {
		l.text.WriteByte('\n')
	}
}
