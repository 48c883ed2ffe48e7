package words

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// shownLines, of crowds and of metrics each, keeps a finding to a few lines.
const shownLines = 3

func (t teller) site(f *result.Finding, s *attribute.Site) {
	f.Culprit, f.HeldBy, f.Bytes, f.Goroutines = s.Culprit, s.HeldBy, int64(s.Bytes), int64(s.Goroutines)
	f.Fix = cmp.Or(s.Advice.Fix, waitFix(s), f.Fix)
	switch {
	case s.Leads != nil:
		leads(f, s.Leads)
	case s.Basis == attribute.Refused:
		refused(f, s)
	case s.Basis == attribute.Accrued || s.Basis == attribute.Holds:
		t.held(f, s)
	case s.Rows != nil:
		rows(f, s)
	case s.Basis == attribute.Grew:
		t.grew(f, s)
	default:
		stands(f, s)
	}
	f.Evidence = lines(append(f.Evidence, t.keeping(f, s))...)
	for _, family := range s.Families[:min(len(s.Families), shownLines)] {
		count := "has " + units.Number(family.Series.Last())
		if family.Series.Growth() > 0 {
			count = counted(family.Series)
		}
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s %s series; its label %q takes %s", family.Name, count, family.Label.Name, units.Count(float64(family.Label.Values), "value")))
	}
	if s.Basis != attribute.Filled && s.Basis != attribute.Swings {
		objects(f, s)
		f.Evidence = lines(append(f.Evidence, s.Advice.Note)...)
	}
	if len(s.Parts)+len(s.Crowds) > 1 {
		for _, part := range s.Parts {
			f.Parts = append(f.Parts, result.Part{Function: part.Function, Bytes: int64(part.Bytes)})
		}
		for _, crowd := range s.Crowds {
			f.Parts = append(f.Parts, result.Part{Function: crowd.Function, Goroutines: int64(crowd.Count)})
		}
	}
}

// grew words a site that grew. Exact counts come before samples.
func (t teller) grew(f *result.Finding, s *attribute.Site) {
	r := s.Run
	for i, c := range s.Crowds[:min(len(s.Crowds), shownLines)] {
		line := crowd(c, "+")
		if pace := r.WorkPace() * s.Count.Span(); i == 0 && pace > 0 && 10*c.Count >= pace {
			line += ", " + units.Number(c.Count/pace) + " " + t.unitOfWork()
		}
		f.Evidence = append(f.Evidence, line)
	}
	if s.Count.Len() > 0 {
		f.Series, f.GoroutinesPerHour = Series(r, "goroutines at this site", result.UnitCount, s.Count), hourly(r, s.CountSlope)
	}
	if s.Gain.Value > 0 {
		f.GrowthBytes, f.Series = estimate(s.Gain), Series(r, "heap at this site", result.UnitBytes, s.Heap)
		f.Evidence = append(f.Evidence, lines("+"+withMargin(s.Gain)+under(s)+steadiness(s.Heap), parts(s), when(s.InSteps, "it grows "+inSteps))...)
	}
	if !s.Named() {
		f.Title, f.Fix = "Live objects keep piling up, and no profile shows which", ""
		if s.Count.Len() > 0 {
			f.Title, f.Evidence = "Goroutines keep piling up, and no profile shows which", []string{"goroutines " + counted(s.Count)}
		}
	}
	t.addFindingRates(f, r, s.Slope)
	if r.Files.Rising() && (len(r.Growing) == 1 || s.Entry.IdleTimeout > 0 || s.External()) {
		f.Evidence = append(f.Evidence, "open files "+went(r.Files))
	}
	for _, metric := range s.Metrics {
		f.Evidence = append(f.Evidence, metric.Name+" "+counted(metric.Values))
	}
	if s.Entry.Kind == catalog.InboundRequests {
		f.Evidence = append(f.Evidence, "all this should go when the client does; if it stays, the handlers are stuck")
	} else if s.Abandoned {
		f.Evidence = append(f.Evidence, `they serve requests that seem abandoned; if "ss -tn" shows the clients, those may hold them open`)
	}
}

// stands words a site that is known by its size, or by what it does in a heap that does not leak.
func stands(f *result.Finding, s *attribute.Site) {
	in := ""
	if s.Culprit == nil && len(s.Parts) > 0 {
		in = " (" + catalog.ShortName(s.Parts[0].Function) + ")"
	}
	switch gain := s.Gain.Value; s.Basis {
	case attribute.Filled:
		f.Evidence = []string{"+" + units.Bytes(gain) + ", and has slowed or stopped" + in}
	case attribute.Swings:
		f.Evidence = []string{"rises by " + units.Bytes(gain) + " and returns" + in}
	case attribute.Stepped:
		f.Evidence = []string{"+" + withMargin(s.Gain) + in}
	case attribute.OnlyGrew, attribute.Replaces:
		f.Title, f.Fix = "A site only ever grew, by too little to call it a leak", ""
		if s.Basis == attribute.Replaces {
			f.Title = "A site only ever grew, while others shrank as much"
		}
		f.Evidence = []string{"+" + units.Bytes(gain) + steadiness(s.Heap) + " and falling in none" + in}
	case attribute.Unlike:
		f.Evidence = lines(when(gain > 0, withMargin(s.Gain)+" more than the sibling"+under(s)),
			when(s.Count.Growth() > 0, units.Count(s.Count.Growth(), "more goroutine")+" than the sibling"))
	case attribute.Countless:
		f.Title, f.Fix, f.Evidence = "There are very many goroutines, and no profile shows what they do", "", []string{units.Count(s.Count.Last(), "goroutine")}
	case attribute.Gauge:
		f.Evidence = []string{s.Metrics[0].Name + " is " + units.Number(s.Metrics[0].Values.Last())}
	default:
		f.Evidence = lines(when(s.Bytes > 0, fmt.Sprintf("%s%s, %s of the heap", units.Bytes(s.Bytes), under(s), units.Percent(s.Share))), parts(s))
		if len(s.Crowds) > 1 {
			f.Evidence = append(f.Evidence, units.Count(s.Goroutines, "goroutine")+" in all")
		}
		for _, c := range s.Crowds[:min(len(s.Crowds), shownLines)] {
			f.Evidence = append(f.Evidence, crowd(c, ""))
		}
		f.Title = cmp.Or(
			when(s.Basis == attribute.Proven, "The runtime has proved that some goroutines can never run again"),
			when(s.Basis == attribute.Prominent, "Some goroutines stand out, but are too few to blame"),
			when(s.Entry.Kind == catalog.UnboundedGrowth, "One site holds most of the heap"), f.Title)
	}
}

// under names the function under which all of a site's bytes lie, if there is one.
func under(s *attribute.Site) string {
	if len(s.Parts) != 1 || units.Bytes(s.Parts[0].Bytes) != units.Bytes(s.Gain.Value) {
		return ""
	}
	return " under " + catalog.ShortName(s.Parts[0].Function)
}

// parts lists them otherwise.
func parts(s *attribute.Site) string {
	var each []string
	for _, part := range s.Parts {
		each = append(each, units.Bytes(part.Bytes)+" under "+cmp.Or(when(s.Culprit == nil && s.Entry.Kind == catalog.UnboundedGrowth, qualified(part.Function)), catalog.ShortName(part.Function)))
	}
	return when(len(each) > 0 && under(s) == "", "of that, "+strings.Join(each, ", "))
}

// rows words a site that is in a table.
func rows(f *result.Finding, s *attribute.Site) {
	size, figure := fmt.Sprintf("at least %s, %s of the heap", units.Bytes(s.Bytes), units.Percent(s.Share)), units.Bytes
	switch s.Basis {
	case attribute.Records:
		f.Title = "Very many goroutines exist, or once did"
		f.Evidence = []string{
			fmt.Sprintf("runtime.malg has %s, %s of the heap: the records of roughly %.0f,000 goroutines", units.Bytes(s.Bytes), units.Percent(s.Share), s.Rows.Size/1000),
			"the runtime keeps a record after its goroutine ends; a goroutine profile shows whether they are still there",
		}
		return
	case attribute.Prominent:
		size = fmt.Sprintf("only %s, but %s of the heap", units.Bytes(s.Bytes), units.Percent(s.Share))
	case attribute.DiffRows:
		size = "+" + units.Bytes(s.Bytes) + " between two profiles"
	case attribute.GoroutineRows:
		size, figure = "at least "+units.Count(s.Goroutines, "goroutine"), units.Number
	case attribute.ObjectRows:
		size, figure = units.Percent(s.Share)+" of the objects, of unknown size", units.Number
	case attribute.AllocatedRows:
		size, figure = units.Percent(s.Share)+" of a total that is not the heap in use", func(n float64) string { return units.Percent(s.Share * n / s.Rows.Size) }
	case attribute.Buffers:
		f.Title = "Much of the heap is the buffers of open connections"
		f.Fix = "If they are the program's own requests: " + lowerFirst(f.Fix) + " If they are its clients', give the server an IdleTimeout."
	default:
	}
	var names []string
	for _, row := range s.Rows.Rows[:min(len(s.Rows.Rows), shownLines)] {
		names = append(names, fmt.Sprintf("%s (%s)", cmp.Or(when(len(s.Entry.Signs.Heap) == 0, qualified(row.Function)), catalog.ShortName(row.Function)), figure(max(row.Cum, row.Flat))))
	}
	f.Evidence = []string{size + ": " + strings.Join(names, ", ")}
	if caller := s.Rows.Caller(); caller != "" {
		f.Evidence = append(f.Evidence, "called from "+catalog.ShortName(caller))
	}
	if own := s.Rows.Own; own != nil {
		f.Evidence = append(f.Evidence, fmt.Sprintf("the largest row of your own code is %s (%s)", catalog.ShortName(own.Function), figure(own.Cum)))
	}
	unknown := s.Entry.Kind == catalog.UnboundedGrowth
	f.Title = cmp.Or(when(unknown && s.Basis == attribute.DiffRows, "One site grew by much"), when(unknown, "One site holds most of the heap"),
		// A table cannot show that it is given back.
		when(s.Entry.Kind == catalog.Spike, "Much of the heap is of work that usually needs it only for a short time"), f.Title)
}

// objects says which API objects a site is made of and, of an informer's, what each fix would save.
func objects(f *result.Finding, s *attribute.Site) {
	o := s.Objects
	if o == nil {
		return
	}
	var types, kinds []string
	for _, part := range o.Types {
		_, kind, _ := strings.Cut(part.Function, ".")
		types, kinds = append(types, units.Bytes(part.Bytes)+" of "+part.Function), append(kinds, kind)
	}
	if len(types) > 0 {
		f.ObjectType = o.Types[0].Function
		f.Evidence = append(f.Evidence, "by type, "+strings.Join(types, ", "))
	}
	if s.Entry.Kind != catalog.InformerCache {
		return
	}
	if s.HeldBy == nil {
		f.Evidence = append(f.Evidence, "a profile shows who decoded them, and code that keeps old copies looks the same; caulk holders shows who keeps them")
	}
	what, more := strings.Join(kinds, " and "), when(s.Basis == attribute.Grew, ", and there are ever more of them")
	if f.Title += more; what != "" {
		f.Title = "An informer caches every " + what + more
	}
	if !o.Split {
		return
	}
	f.Fix = sentences(
		"Give the cache a label or field selector"+when(what != "", " for "+what)+", which saves the share of the "+units.Bytes(s.Bytes)+" that you do not need.",
		cmp.Or(when(what != "", "Watching metadata only saves about "+units.Bytes((1-o.Metadata)*s.Bytes)+"."), "Watching metadata only saves all but that."),
		cmp.Or(when(o.ManagedFields > 0, "Dropping managedFields saves about "+units.Bytes(o.ManagedFields*s.Bytes)+"."),
			when(what != "", "Dropping managedFields saves next to nothing.")))
}
