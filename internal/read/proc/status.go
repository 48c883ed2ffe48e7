// Package proc reads a process's files in /proc. Each reader takes a whole file or some lines of one.
package proc

import (
	"strconv"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// A Status is what /proc/PID/status says. Any field may be empty.
type Status struct {
	Name string
	PID  int
	// Exited is set for a zombie, which has no memory left.
	Exited  bool
	Figures evidence.Figures
}

var statusFigures = map[string]evidence.Figure{
	"VmRSS":    evidence.Resident,
	"RssAnon":  evidence.ProcessAnon,
	"RssFile":  evidence.ProcessFile,
	"RssShmem": evidence.ProcessShmem,
}

// ParseStatus reads one reading of /proc/PID/status, and reports whether the text is one.
func ParseStatus(text string) (Status, bool) {
	var s Status
	var marked bool
	for line := range strings.Lines(text) {
		key, value := SplitField(line)
		if figure, ok := statusFigures[key]; ok {
			if size, ok := kilobytes(value); ok {
				s.Figures.Set(figure, size)
			}
			continue
		}
		switch key {
		case "Name":
			s.Name = value
		case "State":
			s.Exited = strings.HasPrefix(value, "Z (") || strings.HasPrefix(value, "X (")
		case "Tgid":
			if pid, err := strconv.Atoi(value); err == nil {
				s.PID, marked = pid, true
			}
		}
	}
	return s, marked || !s.Figures.Empty()
}

// SplitField splits "Key:  value", after the file name that grep may put first.
func SplitField(line string) (key, value string) {
	key, value, _ = strings.Cut(strings.TrimSpace(line), ":")
	if strings.HasPrefix(key, "/") {
		key, value, _ = strings.Cut(value, ":")
	}
	return key, strings.TrimSpace(value)
}

// kilobytes reads "123 kB" as bytes. The unit shows that the number was not cut short.
func kilobytes(value string) (float64, bool) {
	number, ok := strings.CutSuffix(value, "kB")
	n, err := strconv.ParseUint(strings.TrimSpace(number), 10, 64)
	return float64(n) * 1024, ok && err == nil
}
