package named

import (
	"cmp"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// A Table is one table that bears on memory. It has readings, functions or zombies.
type Table struct {
	// From and To are the indexes of its first and last line.
	From, To int
	// What names it for a reader, such as "table" or "ps".
	What     string
	Readings []Reading
	// Functions has no Origin yet.
	Functions *evidence.Table
	// Defunct has the command of each zombie.
	Defunct []string
	// Doubt tells of what was assumed, or of why nothing was read.
	Doubt string
}

// layouts are the rows of well-known tools, which are read without their header. The names of the
// groups are those of the vocabulary. A row holds the mark, and at least so many numbers.
var layouts = []struct {
	what, mark string
	numbers    int
	row        *regexp.Regexp
}{
	{"ps", ":", 6, regexp.MustCompile(`^\S+\s+(?P<pid>\d+)(?:\s+[\d.,]+){2}\s+\d+\s+(?P<rss>\d+)\s+\S+\s+(?P<stat>[A-Z]\S*)\s+\S+\s+\d+:[\d.]+\s+(?P<command>.+)`)},
	{"ps", "<defunct>", 2, regexp.MustCompile(`(?P<command>\S+) (?P<stat><defunct>)`)},
	{"top", " ", 6, regexp.MustCompile(`^(?P<pid>\d+)\s+\S+\s+(?:-?\d+|rt)\s+-?\d+\s+\d\S*\s+(?P<res>\d\S*)\s+\d\S*\s+(?P<stat>[A-Z])(?:\s+[\d.,]+){2}\s+\d\S*\s+(?P<command>.+)`)},
	{"top", " zombie", 3, regexp.MustCompile(`^Tasks:.* (?P<zombies>[1-9]\d*) zombie`)},
	{"pmap", "-", 4, regexp.MustCompile(`^(?P<address>[0-9a-f]{16})\s+\d+\s+(?P<rss>\d+)\s+\d+\s+[rwxsp-]{5}\s+(?P<mapping>.+)`)},
	{"docker stats", "%", 3, regexp.MustCompile(`(?P<name>\S+)\s+[\d.]+%\s+(?P<mem_usage_limit>[\d.]+ ?[kKMG]i?B ?/ ?[\d.]+ ?[MGT]i?B)`)},
	{"ps_mem", " = ", 3, regexp.MustCompile(`^[\d.]+ [KMG]iB \+ +[\d.]+ [KMG]iB = +(?P<rss>[\d.]+ [KMG]iB)\s+(?P<command>\S+)`)},
	{"systemctl status", "Memory: ", 1, regexp.MustCompile(`^Memory: (?P<memory>[\d.]+[MG])(?: \(|$)`)},
}

// A grid is a table's cells. A row may lack the last of them.
type grid struct {
	header []string
	rows   []row
	// aligned is set if white space parts the cells, as in a tool's output, and exported if they are
	// parted as a spreadsheet or a dashboard does it.
	aligned, exported bool
	// unread is the first cell that should hold a figure or a time, and does not.
	unread string
}

type row struct {
	line  int
	cells []string
}

func (r row) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

// FindTables returns the tables in lines, in order. The title, such as a file's name, may say what
// columns with unknown names hold. It counts their readings, and stops at more than most.
func FindTables(lines []string, title string, most int) (tables []Table, count int) {
	left := most
	for i := 0; i < len(lines) && left >= 0; i++ {
		t, ok := headless(lines, i, &left)
		if !ok {
			t, ok = headed(lines, i, title, &left)
		}
		if ok {
			i = t.To
		}
		if t.holdsAny() {
			tables = append(tables, t)
		}
	}
	return tables, most - left
}

// headed reads the table whose header is at a line, by the first way of splitting it that makes sense.
func headed(lines []string, at int, title string, most *int) (Table, bool) {
	line := strings.TrimSpace(lines[at])
	if strings.Contains(line, " PID ") {
		line = strings.TrimPrefix(line, "# ") // as pidstat -h writes it
	}
	if line == "" || len(line) > maxLine || !isLetter(line[0]) && strings.IndexByte(`|"%*`, line[0]) < 0 && !strings.HasPrefix(line, "│") {
		return Table{}, false
	}
	for _, separator := range separatorsOf(line) {
		g := grid{header: split(line, separator), aligned: strings.TrimSpace(separator) == "", exported: strings.ContainsAny(separator, ",;\t")}
		columns := columnsOf(g.header)
		if len(columns) < 2 || separator != "|" && !slices.ContainsFunc(columns, func(c column) bool {
			return c.isFigure() || c.field == moment || c.field == function || c.field == state
		}) {
			continue
		}
		to := g.gather(lines, at+1, most, func(line string) []string { return fit(split(line, separator), columns, separator) })
		if *most < 0 {
			break
		}
		// A table of something else is passed over whole, since each of its rows could be taken for a header.
		if t := g.read(lines, title); t.holdsAny() || separator == "|" && len(g.rows) > 0 {
			t.From, t.To, t.What = at, max(t.To, to), "table"
			return t, true
		}
	}
	return Table{}, false
}

func (t *Table) holdsAny() bool {
	return len(t.Readings)+len(t.Defunct) > 0 || t.Functions != nil || t.Doubt != ""
}

// separatorsOf returns what may part the names in a header. Two spaces stand for any wide gap.
func separatorsOf(line string) (separators []string) {
	if strings.Contains(line, "|") || strings.Contains(line, "│") {
		return []string{"|"}
	}
	first := line[:span(line, func(c byte) bool { return c != ' ' && c != '\t' && c != ',' && c != ';' })]
	if strings.ContainsAny(first, "=:") {
		return nil // a log's line, or a field
	}
	if rest := strings.TrimLeft(line[len(first):], " "); rest != "" && strings.IndexByte(",;\t", rest[0]) >= 0 && !strings.Contains(line, "\t\t") {
		separators = append(separators, rest[:1])
	}
	if numbersIn(line) > 0 {
		return separators
	}
	wide := strings.Contains(line, "  ") || strings.Contains(line, "\t")
	// The tools that list processes keep each name to one word, and may put only one space between them.
	if wide && !strings.Contains(line, "PID ") && !strings.HasPrefix(line, "Address") {
		separators = append(separators, "  ")
	}
	if wide || strings.Contains(line, "PID ") || strings.Contains(line, "RSS") {
		separators = append(separators, " ")
	}
	return separators
}

// numbersIn counts the words that start with a digit.
func numbersIn(line string) (n int) {
	for i := range len(line) {
		if isDigit(line[i]) && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t') {
			n++
		}
	}
	return n
}

func split(line, separator string) (cells []string) {
	switch separator {
	case "|":
		if line = strings.ReplaceAll(line, "│", "|"); strings.Contains(line, "|") {
			cells = strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|")
		}
	case " ":
		cells = strings.Fields(line)
	case "  ":
		cells = slices.DeleteFunc(strings.Split(strings.ReplaceAll(line, "\t", "  "), "  "), func(cell string) bool { return cell == "" })
	default:
		r := csv.NewReader(strings.NewReader(line))
		r.Comma, r.LazyQuotes, r.TrimLeadingSpace = rune(separator[0]), true, separator != "\t"
		cells, _ = r.Read() // none for a line that is not CSV
	}
	for i, cell := range cells {
		cells[i] = strings.Trim(cell, " \t`*~\"")
	}
	return cells
}

// fit returns a row's cells, or nil if it is no row of the table. Where single spaces part the
// cells, a unit goes with its number, a clock with its date, and any words to spare with the command.
func fit(cells []string, columns []column, separator string) []string {
	for i := 0; separator == " " && i < len(columns) && i+1 < len(cells) && len(cells) > len(columns); i++ {
		next := cells[i+1]
		words := 1
		if columns[i].field == command {
			words += len(cells) - len(columns)
		} else if len(next) > 1 && unitSize(next) > 0 || columns[i].field == moment && strings.Contains(next, ":") {
			words++
		}
		cells = slices.Replace(cells, i, i+words, strings.Join(cells[i:i+words], " "))
	}
	if len(cells) < 2 || len(cells) > len(columns) || separator == " " && len(cells) < len(columns)-1 ||
		!slices.ContainsFunc(cells, func(cell string) bool { return cell != "" && isDigit(cell[0]) }) && separator[0] == ' ' {
		return nil
	}
	// A line of any words would fit a short table of processes, such as the date above the next.
	for i, cell := range cells {
		if f := columns[i].field; (f == pid || f == resident) && separator == " " && cell != "-" && !startsWithDigit(cell) {
			return nil
		}
	}
	return cells
}

// maxBlanks is how many blank lines may part two rows. Some ways of copying double every line's end.
const maxBlanks = 1

// gather adds the rows from a line on, past rules and marks of a cut, and returns the index of the last.
func (g *grid) gather(lines []string, from int, most *int, cellsOf func(string) []string) (to int) {
	for i, blanks := from, 0; i < len(lines) && *most >= 0 && blanks <= maxBlanks; i++ {
		line := strings.TrimSpace(lines[i])
		if line == "" {
			blanks++
			continue
		}
		if blanks = 0; strings.Trim(line, "-+=|:.,;… \t─┼├┤") == "" {
			continue
		}
		cells := cellsOf(line)
		// In an export, one broken row between two whole ones does not end the table.
		if cells == nil && g.exported && len(g.rows) > 0 && i+1 < len(lines) && startsWithDigit(lines[i+1]) && len(cellsOf(lines[i+1])) == len(g.header) {
			g.unread = cmp.Or(g.unread, line)
			continue
		}
		// After a blank line, a row with no number is the header of another table.
		if cells == nil || slices.Equal(cells, g.header) || strings.TrimSpace(lines[max(i-1, 0)]) == "" && i > from && !slices.ContainsFunc(cells[1:], startsWithDigit) {
			break
		}
		g.rows, to = append(g.rows, row{i, cells}), i
		if *most--; g.exported {
			*most -= len(cells) - 2
		}
	}
	return to
}

func startsWithDigit(s string) bool { return s != "" && isDigit(s[0]) }

// headless reads the rows of one layout from a line on.
func headless(lines []string, at int, most *int) (Table, bool) {
	line := strings.TrimSpace(lines[at])
	numbers := numbersIn(line)
	for _, layout := range layouts {
		if numbers < layout.numbers || !strings.Contains(line, layout.mark) || !layout.row.MatchString(line) {
			continue
		}
		g := grid{header: layout.row.SubexpNames(), aligned: true}
		to := g.gather(lines, at, most, layout.row.FindStringSubmatch)
		t := g.read(lines, "")
		t.From, t.To, t.What = at, max(t.To, to, at), layout.what
		return t, true
	}
	return Table{}, false
}
