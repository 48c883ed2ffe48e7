package read

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/page"
)

const (
	// maxProseFigures is more than a reader would look through for the one to give to --observed.
	maxProseFigures = 20
	// maxParagraph is the longest line that is searched for sizes. A longer one was written by a program.
	maxParagraph = 4096
	// minSentence is how many other words make a line with a size prose, and not a table's row or a setting.
	minSentence = 2

	sizePattern = `\d+(?:[.,]\d+)? ?(?:[MGT]i?B|[MGT]i|[MG]b|[mg]i?b)\b`
)

var (
	proseSize = regexp.MustCompile(`\b(?:` + sizePattern + `(?: ?(?:→|->|=>|–|\.\.|to) ?~?` + sizePattern + `)?|\d+(?:\.\d+)?G\b)`)
	plainWord = regexp.MustCompile(`^\pL+[,.:]?$`)
)

// findPhrases notes the phrases of logs that the text holds anywhere, in the order of first appearance.
func (d *document) findPhrases() {
	for _, phrase := range d.logPhrases {
		if before, after, ok := strings.Cut(d.text, phrase); ok {
			origin := evidence.Origin{Source: d.file, Line: 1 + strings.Count(before, "\n")}
			d.logs = append(d.logs, evidence.Sighting{Origin: origin, Phrase: phrase, Count: 1 + strings.Count(after, phrase)})
		}
	}
	slices.SortStableFunc(d.logs, func(a, b evidence.Sighting) int { return cmp.Compare(a.Origin.Line, b.Origin.Line) })
}

// readProse looks for words and sizes in the lines that no piece and no logger has claimed. It reports
// whether the pieces were all that there was.
func (d *document) readProse() (onlyPieces bool) {
	onlyPieces = true
	for i, line := range d.Lines {
		if line == page.Break || strings.TrimSpace(line) == "" || line == "---" {
			continue
		}
		if onlyPieces = false; d.Logged(i) {
			continue
		}
		for _, word := range d.words {
			if n := countWord(line, word); n > 0 {
				d.mentions = addSightings(d.mentions, evidence.Sighting{Origin: d.origin(i), Phrase: word, Count: n})
			}
		}
		if len(d.figures) < maxProseFigures {
			for _, size := range sizesIn(line) {
				d.figures = addSightings(d.figures, evidence.Sighting{Origin: d.origin(i), Phrase: strings.Clone(size), Count: 1})
			}
		}
	}
	return onlyPieces
}

// addSightings adds each sighting, or its count to that of the same phrase.
func addSightings(all []evidence.Sighting, more ...evidence.Sighting) []evidence.Sighting {
	for _, s := range more {
		if i := slices.IndexFunc(all, func(other evidence.Sighting) bool { return other.Phrase == s.Phrase }); i >= 0 {
			all[i].Count += s.Count
		} else {
			all = append(all, s)
		}
	}
	return all
}

// countWord counts a word where it is not part of a longer identifier.
func countWord(line, word string) int {
	n := 0
	for at := 0; ; {
		i := strings.Index(line[at:], word)
		if i < 0 {
			return n
		}
		start := at + i
		at = start + len(word)
		if (start == 0 || !inIdentifier(line[start-1])) && (at == len(line) || !inIdentifier(line[at])) {
			n++
		}
	}
}

// inIdentifier leaves out the underscore, which Markdown puts around a word for emphasis.
func inIdentifier(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// sizesIn returns the sizes, and the ranges of two, in a line that reads as a sentence.
func sizesIn(line string) []string {
	if len(line) > maxParagraph || !mayHoldSize(line) {
		return nil
	}
	sizes := proseSize.FindAllString(line, maxProseFigures)
	words := 0
	for word := range strings.FieldsSeq(proseSize.ReplaceAllString(line, "")) {
		if plainWord.MatchString(word) {
			words++
		}
	}
	if words < minSentence {
		return slices.DeleteFunc(sizes, func(size string) bool { return len(strings.Fields(size)) < 3 && !strings.ContainsAny(size, "→>–") })
	}
	return sizes
}

// mayHoldSize spares most lines the regular expression.
func mayHoldSize(line string) bool {
	digit := func(i int) bool { return i >= 0 && '0' <= line[i] && line[i] <= '9' }
	for i := 1; i < len(line); i++ {
		if c := line[i]; (c == 'M' || c == 'G' || c == 'T' || c == 'm' || c == 'g') && (digit(i-1) || line[i-1] == ' ' && digit(i-2)) &&
			(c == 'G' || i+1 < len(line) && (line[i+1] == 'i' || line[i+1]|' ' == 'b')) {
			return true
		}
	}
	return false
}
