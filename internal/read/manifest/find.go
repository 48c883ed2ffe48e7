package manifest

import (
	"iter"
	"regexp"
	"strings"

	"github.com/caulk-dev/caulk/internal/read/page"
)

// A Piece is one document among other lines. Its origins hold only the index of a line.
type Piece struct {
	// From and To are the indexes of its first and last line.
	From, To int
	Manifest
}

// scalarDepth is the least indentation of a script inside a workload. Prose in a list has less.
const scalarDepth = 6

var (
	// topKey is a key of an object, as opposed to a sentence that has a colon.
	topKey   = regexp.MustCompile(`^[a-z]\w*:( +(\S+|\{.*\}|\[.*\]))?( +#.*)?\s*$`)
	innerKey = regexp.MustCompile(`^(- |#|[\w./"'-]+:( |$))`)
)

// Find yields the workloads among lines, in order. Other objects, and patches, are passed over.
func Find(lines []string) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		for i := 0; i < len(lines); i++ {
			from := i
			switch line := strings.TrimSpace(lines[i]); {
			case strings.HasPrefix(line, "apiVersion:"), strings.HasPrefix(line, "kind:"), line == "metadata:":
				i = yamlBlockEnd(lines, from)
			case line == "{" && i+1 < len(lines) && (strings.Contains(lines[i+1], `"apiVersion"`) || strings.Contains(lines[i+1], `"kind"`)):
				i = jsonBlockEnd(lines, from)
			case !strings.HasPrefix(line, "{") || !strings.Contains(line, `"kind"`):
				continue
			}
			text := dedent(lines[from : i+1])
			if !strings.Contains(text, "containers") {
				continue
			}
			var m Manifest
			if m.readDocument(text, from-1); len(m.Containers)+len(m.Warnings) > 0 && !yield(Piece{From: from, To: i, Manifest: m}) {
				return
			}
		}
	}
}

// yamlBlockEnd returns the last line of the object that starts at a line, where prose may follow at once.
func yamlBlockEnd(lines []string, from int) int {
	base, end := page.Indentation(lines[from]), from
	// inList is set under a key whose items may be as little indented as itself.
	var inList, versioned bool
	for i := from; i < len(lines); i++ {
		line, depth := strings.TrimSpace(lines[i]), page.Indentation(lines[i])-base
		switch {
		case line == "", line[0] == '#', page.IsElision(line):
			continue
		case strings.HasPrefix(line, "{{"): // A template is refused whole, not read in part.
		case line == page.Break, depth < 0:
			return end
		case depth > 0:
			if i > end+1 && depth < scalarDepth && !innerKey.MatchString(line) {
				return end
			}
		case topKey.MatchString(line):
			if strings.HasPrefix(line, "apiVersion:") {
				if versioned {
					return end
				}
				versioned = true
			}
			inList = strings.HasSuffix(line, ":")
		case !inList || !strings.HasPrefix(line, "- "):
			return end
		}
		end = i
	}
	return end
}

func jsonBlockEnd(lines []string, from int) int {
	depth := 0
	for i := from; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		if line == page.Break {
			return i - 1
		}
		// In indented JSON, a brace inside a string neither starts nor ends a line.
		if strings.HasPrefix(line, "}") {
			depth--
		}
		if strings.HasSuffix(line, "{") {
			depth++
		}
		if depth == 0 {
			return i
		}
	}
	return len(lines) - 1
}

// dedent joins lines, less the indentation of the first, and blanks those that mark a cut. It stops
// once the document is too large to be read.
func dedent(lines []string) string {
	var text strings.Builder
	base := page.Indentation(lines[0])
	for _, line := range lines {
		if !page.IsElision(line) && text.Len() <= maxDocument {
			text.WriteString(strings.TrimRight(line[min(base, page.Indentation(line)):], " \t"))
		}
		text.WriteByte('\n')
	}
	return text.String()
}
