package report

import (
	"fmt"
	"io"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/holders"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// shownHolders, shownSites and shownSteps keep a report to about a screen. The JSON form has everything.
	shownHolders = 5
	shownSites   = 2
	shownSteps   = 12
	shownCaches  = 5
	// holderIndent is where the text beside a holder's size and labels starts.
	holderIndent = len("  Allocated ")
)

// HoldersJSON writes the holders for scripts.
func HoldersJSON(w io.Writer, r *holders.Report) error { return writeJSON(w, *r) }

// SavedJSON writes for scripts what a snapshot file holds.
func SavedJSON(w io.Writer, info snapshot.Info) error { return writeJSON(w, info) }

// Holders writes the largest holders for people.
func Holders(w io.Writer, r *holders.Report, style Style) error {
	p := newPage(style)
	p.heap(r)
	shown := r.Holders[:min(len(r.Holders), shownHolders)]
	for i, h := range shown {
		p.blankLine()
		p.holder(r, &h)
		p.knownHolder(&h, shown[:i])
	}
	p.informerCaches(r.InformerCaches)
	var notes []string
	if len(shown) == 0 {
		notes = append(notes, "No holder is large enough to list.")
	}
	if rest := r.Holders[len(shown):]; len(rest) > 0 {
		var bytes uint64
		for _, h := range rest {
			bytes += h.RetainedBytes
		}
		notes = append(notes, fmt.Sprintf("--format json lists %s, with %s.", units.Count(float64(len(rest)), "more holder"), units.Bytes(float64(bytes))))
	}
	if !r.Sampled && len(shown) > 0 {
		notes = append(notes, "The heap has no allocation samples. A program takes them only if it links runtime/pprof and MemProfileRate is not 0.")
	}
	if r.Base != nil && r.Base.Taken.After(r.Taken) {
		notes = append(notes, "The base is the later snapshot, so what grew is shown as shrinking.")
	}
	if len(notes) > 0 {
		p.blankLine()
	}
	for _, note := range notes {
		p.column("Note", bold, labelIndent).prose(plain, note)
	}
	return p.writeTo(w)
}

func (p *page) heap(r *holders.Report) {
	c := p.column("HEAP", bold, len("HEAP  "))
	summary := fmt.Sprintf("Reached %s in %s, of %s allocated. Several roots share %s.",
		units.Bytes(float64(r.ReachedBytes)), units.Count(float64(r.ReachedObjects), "object"),
		units.Bytes(float64(r.AllocatedBytes)), units.Bytes(float64(r.SharedBytes)))
	if r.Base != nil {
		summary += " Since the base: " + signedBytes(int64(r.ReachedBytes)-int64(r.Base.ReachedBytes))
		if elapsed := r.Taken.Sub(r.Base.Taken); r.Base.SameProcess && elapsed > 0 {
			summary += " in " + units.Duration(elapsed)
		}
		summary += "."
	}
	c.prose(plain, summary)
	build := r.GoVersion
	if r.Stripped {
		build += ", stripped"
	}
	c.fields(fmt.Sprintf("%s (process %d)", Clean(path.Base(r.Executable)), r.PID), Clean(build), "paused "+units.Number(r.PausedMS)+" ms")
}

func (p *page) informerCaches(caches []holders.Cache) {
	if len(caches) == 0 {
		return
	}
	p.blankLine()
	c := p.column("Informers", bold, holderIndent)
	for _, cache := range caches[:min(len(caches), shownCaches)] {
		stores := ""
		if cache.Stores > 1 {
			stores = "in " + units.Count(float64(cache.Stores), "store")
		}
		c.fields(units.Number(float64(cache.Entries))+" × "+shortStep(cache.Type), units.Bytes(float64(cache.Bytes)), stores)
	}
	if rest := len(caches) - shownCaches; rest > 0 {
		c.prose(faint, "and "+units.Count(float64(rest), "smaller type"))
	}
}

// entriesGrowth says how a collection has changed, or "" if that is unknown or it has not.
func entriesGrowth(pile evidence.Pile) string {
	if pile.EntriesGrowth == nil {
		return ""
	}
	growth := float64(*pile.EntriesGrowth)
	switch {
	case pile.EntriesLost != nil && *pile.EntriesLost > 0:
		lost := float64(*pile.EntriesLost)
		return fmt.Sprintf("%s gained, %s lost", units.Number(growth+lost), units.Number(lost))
	case pile.EntriesLost != nil && growth > 0:
		return units.Number(growth) + " gained, none lost"
	case growth > 0:
		return units.Number(growth) + " more"
	case growth < 0:
		return units.Number(-growth) + " fewer"
	}
	return ""
}

func signedBytes(n int64) string {
	if n < 0 {
		return "-" + units.Bytes(math.Abs(float64(n)))
	}
	return "+" + units.Bytes(float64(n))
}

func (p *page) holder(r *holders.Report, h *evidence.Holder) {
	label, share := units.Bytes(float64(h.RetainedBytes)), units.Percent(float64(h.RetainedBytes)/float64(r.ReachedBytes))+" of the heap"
	switch {
	case h.GrowthBytes != nil:
		label, share = signedBytes(*h.GrowthBytes), "now "+label
	case r.Base != nil:
		share += ", growth unknown"
	}
	p.column(label, yellow, holderIndent).fields(p.paint(bold, shortStep(holders.What(h))), share, units.Count(float64(h.Objects), "object"))
	if change := entriesGrowth(h.Pile); change != "" {
		p.column("  Entries", plain, holderIndent).prose(plain, change)
	}
	p.column("  Held by", plain, holderIndent).path(h.Path)
	if h.NestedBytes > 0 {
		p.column("", plain, holderIndent).prose(faint, "It also holds "+units.Bytes(float64(h.NestedBytes))+" that other holders list.")
	}
	if g := h.Goroutines; g != nil && h.Pile.Shape == evidence.PileRoots {
		started := ""
		if g.CreatedBy.Function != "" {
			started = "started by " + shortName(g.CreatedBy.Function)
		}
		p.column("  Stacks", plain, holderIndent).fields(units.Bytes(float64(g.StackBytes))+" more", started)
	}
	if h.Shared {
		others := "other roots"
		if len(h.SharedWith) > 0 {
			var names []string
			for _, root := range h.SharedWith {
				names = append(names, shortStep(root))
			}
			others = strings.Join(names, " and ")
		}
		p.column("  Shared", plain, holderIndent).prose(plain, "Also reached from "+others+".")
	}
	stored := p.column("  Stored by", plain, holderIndent)
	for _, keeper := range h.StoredAt {
		stored.fields(p.paint(bold, shortName(keeper.Function)), location(keeper.Frame), through(keeper.Via))
	}
	c := p.column("  Allocated", plain, holderIndent)
	for _, site := range h.AllocatedAt[:min(len(h.AllocatedAt), shownSites)] {
		c.fields(p.paint(bold, shortName(site.Function)), location(site.Frame), through(site.Via), "("+units.Count(float64(site.Samples), "sample")+")")
	}
}

func through(function string) string {
	if function == "" {
		return ""
	}
	return "through " + shortName(function)
}

// knownHolder writes the catalogue's entry, in full unless one of the holders above has it.
func (p *page) knownHolder(h *evidence.Holder, above []evidence.Holder) {
	c := p.column("  Known", plain, holderIndent)
	switch {
	case h.Kind != "" && slices.ContainsFunc(above, func(other evidence.Holder) bool { return other.Kind == h.Kind && other.Fix != "" }):
		c.prose(plain, h.Kind+", as above")
	case h.Fix != "":
		c.prose(plain, fmt.Sprintf("%s (%s)", strings.TrimSuffix(h.Title, "."), h.Kind))
		p.column("  Fix", plain, holderIndent).prose(plain, h.Fix)
	}
}

// path adds the steps of a holder's path, each of which may start a line. A long one loses its middle.
func (c *column) path(steps []string) {
	const keptAtRoot = 3
	var links []string
	for i, step := range steps {
		switch hidden := len(steps) - shownSteps; {
		case i == 0:
			links = append(links, shortStep(step))
		case i < keptAtRoot || i > keptAtRoot+hidden || hidden <= 0:
			links = append(links, "→ "+shortStep(step))
		case i == keptAtRoot:
			links = append(links, fmt.Sprintf("→ (%d more steps)", hidden+1))
		}
	}
	for _, line := range pack(links, " ", c.room()) {
		c.line(line)
	}
}

// importPath matches one with folders, in a function's name or a type's parameters.
var importPath = regexp.MustCompile(`([\w.~%-]+/)+\w*`)

func shortStep(step string) string {
	return Clean(importPath.ReplaceAllStringFunc(step, catalog.ShortName))
}

// heldBy writes where a finding's memory is held, if that is known.
func (p *page) heldBy(h *evidence.Holder) {
	if h == nil {
		return
	}
	c := p.column("  Held by", bold, detailIndent)
	shared := ""
	if h.Shared {
		shared = "shared with other roots"
	}
	c.fields(shortStep(holders.What(h)), units.Bytes(float64(h.RetainedBytes)), shared)
	c.path(h.Path)
}
