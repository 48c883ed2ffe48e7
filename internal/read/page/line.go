package page

import "strings"

// IsElision reports whether a line stands for lines that the writer left out, as "..." does.
func IsElision(line string) bool {
	inner := strings.Trim(line, "#[]()<>.… \t")
	return inner == "snip" || inner == "truncated" || inner == "" && strings.ContainsAny(line, ".…")
}

// Indentation counts the spaces and tabs that start a line.
func Indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// RestoreStar undoes what Markdown does to a pointer receiver. Go puts no other receiver in parentheses.
func RestoreStar(function string) string {
	before, after, ok := strings.Cut(function, ".(")
	if !ok || strings.HasPrefix(after, "*") || strings.Contains(before, "[") {
		return function
	}
	return before + ".(*" + strings.TrimPrefix(after, `\*`)
}
