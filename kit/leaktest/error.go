package leaktest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// These keep a message readable: one leaked client has hundreds of allocation sites.
	sitesShown, functionsShown = 3, 10

	// recordsActions is in the stack of each copy that client-go's fakes keep of a request.
	recordsActions = "k8s.io/client-go/testing.(*Fake).Invokes"
)

// Kind is what leaks, spelt as its unit.
type Kind string

// The kinds of leak.
const (
	Heap       Kind = "heap bytes"
	Goroutines Kind = "goroutines"
	Files      Kind = "open files"
)

// Leak is one site that grew in every round.
type Leak struct {
	Kind Kind

	// PerCall is the mean growth for each call, in the unit of Kind.
	PerCall float64

	// Site is for people to read. For the heap it is the allocating stack. For goroutines it is
	// the stack of one of them, and the go statement. For files it is their type, such as "file",
	// "socket" or "pipe".
	Site string

	direct bool
}

// Error is how [Find] reports leaks.
type Error struct {
	// Calls is how many calls were measured, after the warm-up.
	Calls int

	// Leaks holds every site, by kind and then largest first, except that heap stacks that
	// reach the checked function come before those that do not.
	Leaks []Leak

	// outOf is the time limit, if that cut the check short.
	outOf time.Duration
}

func newError(leaks []Leak, calls int) *Error {
	rank := func(leak Leak) int {
		if leak.direct {
			return -1
		}
		return slices.Index(kinds(), leak.Kind)
	}
	slices.SortFunc(leaks, func(a, b Leak) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), largestFirst(a, b), cmp.Compare(a.Site, b.Site))
	})
	return &Error{Calls: calls, Leaks: leaks}
}

// Error gives the total of each kind, then its sum for each function of the user's, and then the
// largest sites.
func (e *Error) Error() string {
	var totals []string
	var sums, sites strings.Builder
	for _, kind := range kinds() {
		leaks := slices.DeleteFunc(slices.Clone(e.Leaks), func(leak Leak) bool { return leak.Kind != kind })
		if len(leaks) == 0 {
			continue
		}
		slices.SortStableFunc(leaks, largestFirst)
		totals = append(totals, kind.amount(total(leaks)))
		for _, leak := range leaks[:min(sitesShown, len(leaks))] {
			fmt.Fprintf(&sites, "\n\n%s a call:\n\t%s", kind.amount(leak.PerCall), strings.ReplaceAll(leak.Site, "\n", "\n\t"))
		}
		if len(leaks) > sitesShown {
			fmt.Fprintf(&sites, "\n\nand %s a call at the smaller %d of %d sites", kind.amount(total(leaks[sitesShown:])), len(leaks)-sitesShown, len(leaks))
		}
		if kind != Files {
			writeSums(&sums, kind, byFunction(leaks))
		}
	}
	message := fmt.Sprintf("leaktest: each call leaves %s behind (over %d calls)", strings.Join(totals, ", "), e.Calls) + e.aboutFake()
	if sums.Len() > 0 {
		message += "\n\nBy the nearest function of yours:" + sums.String()
	}
	return message + sites.String() + "\n\n" + e.advice()
}

func writeSums(text *strings.Builder, kind Kind, sums []Leak) {
	for _, sum := range sums[:min(functionsShown, len(sums))] {
		fmt.Fprintf(text, "\n\t%18s  %s", kind.amount(sum.PerCall), sum.Site)
	}
	if len(sums) > functionsShown {
		fmt.Fprintf(text, "\n\t%18s  %d more", kind.amount(total(sums[functionsShown:])), len(sums)-functionsShown)
	}
}

func (e *Error) aboutFake() string {
	inFake := slices.DeleteFunc(slices.Clone(e.Leaks), func(leak Leak) bool {
		return leak.Kind != Heap || !strings.Contains(leak.Site, recordsActions)
	})
	if len(inFake) == 0 {
		return ""
	}
	return fmt.Sprintf("\n\n%s of that come from client-go's fake, which keeps a copy of every action.\n"+
		"Call its ClearActions at the end of the function that you check. What is left then is yours,\n"+
		"or objects that you created in the fake and did not delete.", Heap.amount(total(inFake)))
}

func (e *Error) advice() string {
	cache := "If this is a cache that has yet to fill, raise leaktest.Calls."
	if e.outOf > 0 {
		cache = fmt.Sprintf("The check was cut short to fit in %v, so even a cache of %d entries may not have filled.\n"+
			"If this is one, raise leaktest.Within.", e.outOf, e.Calls)
	}
	return cache + " If it expires later, raise leaktest.Settle.\nIf it belongs to the test, use leaktest.Ignore."
}

func largestFirst(a, b Leak) int { return cmp.Compare(b.PerCall, a.PerCall) }

func total(leaks []Leak) float64 {
	sum := 0.0
	for _, leak := range leaks {
		sum += leak.PerCall
	}
	return sum
}

func kinds() []Kind { return []Kind{Heap, Goroutines, Files} }

func (k Kind) amount(n float64) string {
	if k == Heap {
		return fmt.Sprintf("%.0f %s", n, k)
	}
	return fmt.Sprintf("%.2f %s", n, k)
}
