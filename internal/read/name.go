package read

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/read/dates"
)

// A name is what a file's path says of the moment at which the file was saved.
type name struct {
	dir string
	// tokens are the path's words and numbers, less those that only name a format. Numbers have no
	// leading zeros, and a date with a time is one number.
	tokens []string
	// own are those of the tokens that come from the base name.
	own []string
	// stamp is the last timestamp in the path. Its zone is unknown, and so is whether it tells when
	// the file was fetched, so it is only ever compared with other stamps.
	stamp time.Time
	// path is the whole, and date is one in it that may have the day or the month first.
	path string
	date dates.Date
}

var (
	wordOrNumber = regexp.MustCompile(`\pL+|\d+`)
	formatWord   = regexp.MustCompile(`^(heaps?|allocs?|inuse|objects|space|mem|memory|goroutines?|goroutineleaks?|metrics?|` +
		`prom|prometheus|p?prof|profiles?|dump|pb|gz|txt|text|out|bin|log)$`)
	// kernelName matches whole names, since "current" or "max" alone may well name a moment.
	kernelName = regexp.MustCompile(`(?i)memory[-_.](stat|current|max|events|oom[-_.]control)|` +
		`(kmem[-_.])?(usage|limit)[-_.]in[-_.]bytes|cgroup[-_.]procs|smaps([-_.]rollup)?|(proc[-_.])?status|cadvisor`)
)

func parseName(file string, order dates.Order) name {
	dir, base := path.Split(filepath.ToSlash(file))
	n := name{dir: dir, path: file}
	for folder := range strings.SplitSeq(dir, "/") {
		n.tokens = append(n.tokens, tokenise(n.joinDate(folder, order))...)
	}
	n.own = tokenise(n.joinDate(base, order))
	n.tokens = append(n.tokens, n.own...)
	for _, token := range n.tokens {
		if stamp, ok := parseStamp(token); ok {
			n.stamp = stamp
		}
	}
	return n
}

// joinDate rewrites the date in a file's or a folder's name as one number, with the year first.
func (n *name) joinDate(text string, order dates.Order) string {
	m, ok := dates.Find(text)
	if !ok {
		return text
	}
	layout := stampLayout
	if !m.HasClock {
		layout = "20060102"
	}
	if m.Date[dates.DayFirst] != m.Date[dates.MonthFirst] {
		n.date = m.Date
	}
	return text[:m.From] + " " + cmp.Or(m.Date[order], m.Date[1-order]).Format(layout) + " " + m.Fraction + " " + text[m.To:]
}

// settleNames reads the dates in all names in one order: the only one in which they all exist, or
// else the one that puts them closer together.
func settleNames(parts []*part, found *problems) {
	dated := slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return p.name.date == dates.Date{} })
	var all []dates.Date
	for _, p := range dated {
		all = append(all, p.name.date)
	}
	orders := dates.Orders(all)
	order := dates.DayFirst
	if len(orders) == 1 {
		order = orders[0]
	} else if span(all, dates.MonthFirst) < span(all, dates.DayFirst) {
		order = dates.MonthFirst
	}
	for _, p := range dated {
		p.name = parseName(p.name.path, order)
	}
	slices.SortFunc(all, func(a, b dates.Date) int { return a[order].Compare(b[order]) })
	if i := slices.IndexFunc(dated, func(p *part) bool { return p.time.IsZero() }); i >= 0 && len(orders) != 1 && !dates.Sorted(all, 1-order) {
		found.add(dated[i].origin.Source, "the dates in the names give one order with the day first and another with the month first, and the "+
			[...]string{"day", "month"}[order]+" was taken to be first; put the year first, as in 2026-03-28")
	}
}

func span(all []dates.Date, order dates.Order) time.Duration {
	earlier := func(a, b dates.Date) int { return a[order].Compare(b[order]) }
	return slices.MaxFunc(all, earlier)[order].Sub(slices.MinFunc(all, earlier)[order])
}

func tokenise(text string) []string {
	text = strings.ToLower(text)
	var tokens []string
	for _, token := range wordOrNumber.FindAllString(kernelName.ReplaceAllString(text, " "), -1) {
		if !formatWord.MatchString(token) {
			tokens = append(tokens, cmp.Or(strings.TrimLeft(token, "0"), "0"))
		}
	}
	return tokens
}

const stampLayout = "20060102150405"

// parseStamp reads a number as a date and time, or as Unix time.
func parseStamp(token string) (time.Time, bool) {
	if stamp, err := time.Parse(stampLayout, token); err == nil {
		return stamp, true
	}
	return dates.Unix(token)
}

func isStamp(token string) bool {
	_, ok := parseStamp(token)
	return ok
}

func isNumber(token string) bool { return token[0] >= '0' && token[0] <= '9' }

func numbers(tokens []string) []string {
	return slices.DeleteFunc(slices.Clone(tokens), func(token string) bool { return !isNumber(token) })
}

// The keys below are equal for the files of one moment. They run from the strictest to the
// loosest, and "" matches nothing.

// wholeKey matches a-heap-1.pb.gz with a-metrics-1.txt, and 03/heap.pb.gz with 03/metrics.txt.
func (n name) wholeKey() string { return "/" + strings.Join(n.tokens, " ") }

// folderKey matches the files of one folder that have the same numbers, or none.
func (n name) folderKey() string { return n.dir + "/" + strings.Join(numbers(n.own), " ") }

// numbersKey matches the same numbers in different folders.
func (n name) numbersKey() string { return strings.Join(numbers(n.tokens), " ") }

// counterKey matches heap-6060-1.pb.gz with metrics-8080-1.txt.
func (n name) counterKey() string {
	own := numbers(n.own)
	if len(own) == 0 || slices.ContainsFunc(own, isStamp) {
		return ""
	}
	return n.dir + "/" + own[len(own)-1]
}

// series is the name without its last number: what the files that one loop saved have in common.
func (n name) series() string {
	for i, token := range slices.Backward(n.tokens) {
		if isNumber(token) {
			return "/" + strings.Join(slices.Concat(n.tokens[:i], n.tokens[i+1:]), " ")
		}
	}
	return n.wholeKey()
}

// compareNames orders names as people mean them: 2 before 10, and "before" before "after".
func compareNames(a, b name) int {
	return slices.CompareFunc(a.tokens, b.tokens, func(x, y string) int {
		if isNumber(x) && isNumber(y) {
			return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
		}
		return cmp.Or(cmp.Compare(wordRank(x), wordRank(y)), cmp.Compare(x, y))
	})
}

func wordRank(word string) int {
	switch word {
	case "before", "base", "baseline", "start", "first", "initial", "old", "early":
		return -1
	case "after", "end", "last", "final", "new", "late", "later", "now":
		return 1
	}
	return 0
}
