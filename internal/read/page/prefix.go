package page

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/read/saved"
)

const (
	// maxPrefix is how much of a line is searched for one prefix. A pod's name has up to 253 bytes.
	maxPrefix = 400
	// maxPrefixes allows for kubectl's name and time before a logger's own.
	maxPrefixes = 4

	// unit is what journald and syslog write after the time: perhaps the host, then the program.
	unit = `(?:[\w.-]+ )?(?:[\w./@-]+\[\d+\]|kernel):(?: |$)`
)

// Each prefix ends with one space at most, since the indentation after it is the line's own.
var (
	isoPrefix = regexp.MustCompile(`^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:[.,]\d+)?(Z|[+-]\d\d:?\d\d)(?:[ \t]|$)` +
		`(?:std(?:out|err) [FP](?: |$)|` + unit + `)?`)
	goLogPrefix  = regexp.MustCompile(`^(\d{4}/\d\d/\d\d \d\d:\d\d:\d\d)(?:\.\d+)?(?: |$)(?:\w+\.go:\d+: )?`)
	syslogPrefix = regexp.MustCompile(`^[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d(?:\.\d+)?(?: |$)(?:` + unit + `|[\w.-]+ [\w.-]+: )?`)
	klogPrefix   = regexp.MustCompile(`^[IWEF]\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ [\w.-]+:\d+\](?: |$)`)
	// bracketPrefix is that of kubectl logs --prefix, or of dmesg.
	bracketPrefix = regexp.MustCompile(`^\[(?:pod/[\w.-]+/[\w.-]+| *\d+\.\d{6})\](?: |$)`)
	composePrefix = regexp.MustCompile(`^[a-z][\w.-]*[-_]\d+ +\|(?: |$)`)
)

// cutPrefixes takes off what loggers put first, and returns the first whole time among it.
func cutPrefixes(line string) (rest string, stamp time.Time, logged bool) {
	for range maxPrefixes {
		size, t := prefix(line[:min(len(line), maxPrefix)])
		if size == 0 {
			break
		}
		if line, logged = line[size:], true; stamp.IsZero() {
			stamp = t
		}
	}
	return line, stamp, logged
}

// prefix looks at a few bytes first, which spares most lines every regular expression.
func prefix(line string) (size int, stamp time.Time) {
	const shortest = len("a-1 |")
	if len(line) < shortest {
		return 0, stamp
	}
	switch first := line[0]; {
	case first == '2' && line[4] == '-':
		if m := isoPrefix.FindStringSubmatch(line); m != nil {
			stamp, _ = time.Parse("2006-01-02T15:04:05Z0700", m[1]+strings.ReplaceAll(m[2], ":", "")) // zero if there is no such day
			return len(m[0]), stamp
		}
	case first == '2' && line[4] == '/':
		if m := goLogPrefix.FindStringSubmatch(line); m != nil {
			stamp, _ = time.Parse("2006/01/02 15:04:05", m[1])
			return len(m[0]), stamp
		}
	case first == '[':
		size = len(bracketPrefix.FindString(line))
	case first >= 'A' && first <= 'Z' && line[3] == ' ':
		size = len(syslogPrefix.FindString(line))
	case first >= 'A' && first <= 'Z' && line[1] <= '1':
		size = len(klogPrefix.FindString(line))
	case first >= 'a' && first <= 'z' && strings.Contains(line, " |"):
		size = len(composePrefix.FindString(line))
	}
	return size, stamp
}

// A record is the text in a line of JSON.
type record struct {
	text string
	time time.Time
	// logged is false for a thread, as "gh issue view --json" prints it.
	logged bool
}

// parseRecord reads a line of a JSON log: Docker's, journald's, Cloud Logging's, zap's or slog's. Its text
// is cleaned again, since an escape may have hidden control characters.
func parseRecord(line string) (record, bool) {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, `{"`) || !strings.HasSuffix(line, "}") {
		return record{}, false
	}
	var fields struct {
		Log, Msg, Message, TextPayload, Body string
		Time, Timestamp, TS                  json.RawMessage
		Comments                             []struct{ Body string }
	}
	// A field of another type is left empty, and the others are still read.
	_ = json.Unmarshal([]byte(line), &fields)
	if text := cmp.Or(fields.Log, fields.Msg, fields.Message, fields.TextPayload); text != "" {
		r := record{text: saved.Clean(text), logged: true}
		for _, raw := range [...]json.RawMessage{fields.Time, fields.Timestamp, fields.TS} {
			if r.time.IsZero() && r.time.UnmarshalJSON(raw) != nil {
				r.time = time.Time{}
			}
		}
		return r, true
	}
	texts := []string{fields.Body}
	for _, comment := range fields.Comments {
		if comment.Body != "" {
			texts = append(texts, comment.Body)
		}
	}
	text := strings.Join(texts, "\n\n")
	return record{text: saved.Clean(text)}, text != ""
}
