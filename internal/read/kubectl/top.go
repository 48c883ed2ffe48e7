// Package kubectl finds the output of "kubectl top pod" and "kubectl describe" among lines, whole or
// in part. The origins that it gives hold only the index of a line.
package kubectl

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/manifest"
	"github.com/caulk-dev/caulk/internal/read/page"
)

// A Top is one table of kubectl top.
type Top struct {
	// From and To are the indexes of its first and last line.
	From, To int
	Rows     []evidence.PodUsage
}

var (
	// topRow has up to three names, the CPU and the memory, and with --show-swap the swap.
	topRow = regexp.MustCompile(`^\s*((?:[a-zA-Z0-9{<][\w.*{}<>-]*\s+){1,3})\d+m\s+(\d+ ?[KMG]i)(?:\s+\d+Mi)?\s*$`)
	// generated is the end of a name that a controller gave to a pod.
	generated     = regexp.MustCompile(`-(\d+|[b-df-hj-np-tv-z2-9]{5})$`)
	allNamespaces = regexp.MustCompile(`\s(-A|--all-namespaces)\b`)
)

// A layout says what two names in a row are.
type layout uint8

const (
	unknownLayout layout = iota
	namespaceAndPod
	podAndContainer
	// otherTable is a table of something else, such as requests and limits.
	otherTable
)

// FindTop returns the tables of pods in lines, in order. Those of nodes have other columns. It stops once
// it has more rows than most.
func FindTop(lines []string, most int) []Top {
	var tables []Top
	for i := 0; i < len(lines) && most >= 0; i++ {
		if _, _, ok := splitRow(lines[i]); !ok {
			continue
		}
		t, columns := Top{From: i}, unknownLayout
		if i > 0 {
			var header bool
			if columns, header = layoutOf(lines[i-1]); header {
				t.From--
			}
		}
		for ; i < len(lines) && most >= 0; i++ {
			names, size, ok := splitRow(lines[i])
			if page.IsElision(lines[i]) {
				continue
			}
			if !ok {
				break
			}
			row := usage(names, columns)
			row.Origin.Line, row.WorkingSet = i, size
			if t.To = i; columns != otherTable {
				t.Rows, most = append(t.Rows, row), most-1
			}
		}
		if columns != otherTable {
			tables = append(tables, t)
		}
	}
	return tables
}

func splitRow(line string) (names []string, size float64, ok bool) {
	// People open inline code above a table and close it here.
	if line = strings.TrimRight(line, " \t`"); !strings.HasSuffix(line, "i") {
		return nil, 0, false
	}
	m := topRow.FindStringSubmatch(line)
	if m == nil {
		return nil, 0, false
	}
	names = strings.Fields(strings.Map(withoutBrackets, strings.Clone(m[1])))
	size, ok = manifest.Quantity(strings.ReplaceAll(m[2], " ", ""))
	// Kubernetes's names are in lower case, which tells a row from a sentence. POD is the pause container.
	return names, size, ok && len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		return name != "POD" && name != strings.ToLower(name) || name == "limits" || name == "requests"
	})
}

// withoutBrackets drops the marks of a placeholder, such as <pod>, which a shell would act on.
func withoutBrackets(r rune) rune {
	if strings.ContainsRune("{}<>", r) {
		return -1
	}
	return r
}

// layoutOf reads the line above a table, which may be its header or its command.
func layoutOf(line string) (columns layout, header bool) {
	words := strings.Fields(line)
	switch {
	case len(words) == 0:
		return unknownLayout, false
	case words[0] == "NAMESPACE" || words[0] == "POD" || words[0] == "NAME":
		if !slices.Contains(words, "MEMORY(bytes)") && !slices.Contains(words, "MEMORY") {
			return otherTable, true
		}
		if words[0] == "NAMESPACE" {
			return namespaceAndPod, true
		}
		return podAndContainer, true
	case strings.Contains(line, "--containers"):
		return podAndContainer, false
	case allNamespaces.MatchString(line):
		return namespaceAndPod, false
	}
	return unknownLayout, false
}

func usage(names []string, columns layout) evidence.PodUsage {
	switch {
	case len(names) == 1:
		return evidence.PodUsage{Pod: names[0]}
	case len(names) == 3:
		return evidence.PodUsage{Namespace: names[0], Pod: names[1], Container: names[2]}
	case columns == podAndContainer, columns == unknownLayout && generated.MatchString(names[0]) && !generated.MatchString(names[1]):
		return evidence.PodUsage{Pod: names[0], Container: names[1]}
	}
	return evidence.PodUsage{Namespace: names[0], Pod: names[1]}
}
