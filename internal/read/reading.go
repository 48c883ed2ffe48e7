package read

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/dates"
	"github.com/caulk-dev/caulk/internal/units"
)

// A reading is a piece of a text that belongs in a snapshot.
type reading struct {
	*part
	// excerpt marks a profile that is evidently not whole, and single one that ended its process.
	// Neither is part of a series.
	excerpt, single bool
	// from is the index of its first line.
	from int
	// date is what the text says of its time, if it has none of its own.
	date dates.Date
}

// addReading records a part that starts at the line of an index.
func (d *document) addReading(p *part, from int) *reading {
	for _, container := range p.scraped {
		if container.time.After(p.time) {
			p.time = container.time
		}
	}
	p.origin = d.origin(from)
	r := &reading{part: p, from: from, date: d.Date(from)}
	d.readings = append(d.readings, r)
	return r
}

// chooseReadings returns the parts of the text's snapshots, each with its round. Readings of one
// format are never added up. They are a series if they have times or are listed in order, and
// otherwise one is chosen.
func (d *document) chooseReadings() []*part {
	slices.SortStableFunc(d.readings, func(a, b *reading) int { return cmp.Compare(a.from, b.from) })
	d.settleDates()
	d.shareTimes()
	groups := groupBy(d.readings, func(r *reading) Format { return r.Format })
	slices.SortFunc(groups, func(a, b []*reading) int { return cmp.Compare(a[0].Format, b[0].Format) })

	var series, lone []*part
	// The cgroup's files that were read equally often were read together, so the same turn is taken of each.
	turns := map[int]int{}
	// A series with times has no place for one without.
	anyTimed := slices.ContainsFunc(groups, func(group []*reading) bool { return len(seriesOf(group, true)) > 1 })
	for _, group := range groups {
		group = combine(group)
		if timed := seriesOf(group, anyTimed); len(timed) > 1 {
			series = append(series, timed...)
			if left := len(group) - len(timed); left > 0 {
				d.warnings = append(d.warnings, evidence.Warning{Origin: timed[0].origin, Message: fmt.Sprintf(
					"%s of %s had no time of its own or was not whole, and was left out of the series that starts here; "+
						"give it in a file by itself", units.Count(float64(left), "reading"), group[0].Format)})
			}
			continue
		}
		turn := showingMost(group)
		group[turn].listed = false
		if format := group[0].Format; format >= FormatStat && format <= FormatKernel || format == FormatLimit {
			if _, ok := turns[len(group)]; !ok {
				turns[len(group)] = turn
			}
			turn = turns[len(group)]
		}
		lone = append(lone, d.settle(group[turn], group))
	}
	return deal(series, lone)
}

// settleDates gives readings the times of their dates. Where those may have the day or the month first,
// and the order in which they were written does not tell, the readings keep that order and get no times.
func (d *document) settleDates() {
	dated := slices.DeleteFunc(slices.Clone(d.readings), func(r *reading) bool { return !r.time.IsZero() || r.date == dates.Date{} })
	var all []dates.Date
	for _, r := range dated {
		all = append(all, r.date)
	}
	orders := dates.Orders(all)
	if len(orders) > 1 {
		orders = slices.DeleteFunc(orders, func(o dates.Order) bool { return !dates.Sorted(all, o) })
	}
	for _, r := range dated {
		if len(orders) == 1 {
			r.time = r.date[orders[0]]
		} else {
			r.listed = true
		}
	}
	if len(orders) != 1 {
		d.warn(dated[0].from, "the dates may have the day or the month first, so the readings were taken in the order in which they stand, "+
			"and give no rate; put the year first, as in 2026-03-28")
	}
}

// shareTimes gives a reading's time to those of other formats that follow it at once, as a loop prints
// them after one date.
func (d *document) shareTimes() {
	var dated []Format
	for i, r := range d.readings {
		switch {
		case !r.time.IsZero():
			dated = []Format{r.Format}
		case len(dated) > 0 && !slices.Contains(dated, r.Format) && d.Adjacent(d.readings[i-1].from, r.from):
			r.time, dated = d.readings[i-1].time, append(dated, r.Format)
		default:
			dated = nil
		}
	}
}

// settle returns the part of the reading that was chosen from a group, with what must be said of it.
func (d *document) settle(chosen *reading, group []*reading) *part {
	rivals, size := 1, chosen.size()
	for _, r := range group {
		if r.Figures != chosen.Figures || !reflect.DeepEqual(r.profile, chosen.profile) || r.size() != size {
			rivals++
		}
	}
	if rivals > 1 {
		d.warnings = append(d.warnings, evidence.Warning{Origin: chosen.origin, Message: fmt.Sprintf(
			"the text holds %d readings of %s with no times to order them, so only this one, which shows most, was used; "+
				"if they are of one process, save each in a numbered file, or put the output of date above each", rivals, chosen.Format)})
	}
	return chosen.doubtIf(chosen.excerpt && chosen.profile.total == 0,
		"this is only a part of a "+chosen.Format.String()+", so its total is not the program's; give the whole of it")
}

// combine joins a reading to the one before it if they have no figure in common, as when each key of
// memory.stat has a grep of its own.
func combine(group []*reading) []*reading {
	kept := group[:1]
	for _, r := range group[1:] {
		last := kept[len(kept)-1]
		if r.profile != nil || r.Format == FormatCAdvisor || r.listed && r.Figures.Has(evidence.Uptime) || differ(last.time, r.time) || overlap(last.part, r.part) {
			kept = append(kept, r)
			continue
		}
		last.Merge(r.Summary)
		last.doubts = append(last.doubts, r.doubts...)
		last.families = append(last.families, r.families...)
		slices.SortFunc(last.families, func(a, b evidence.Family) int { return strings.Compare(a.Name, b.Name) })
	}
	return kept
}

// maxCombined bounds the metrics that are put together from separate lines. People pick a handful.
const maxCombined = 100

func overlap(a, b *part) bool {
	both := a.Figures
	both.Fill(&b.Figures)
	if known(&both) < known(&a.Figures)+known(&b.Figures) || len(a.families)+len(b.families) > maxCombined {
		return true
	}
	return slices.ContainsFunc(a.families, func(f evidence.Family) bool {
		return slices.ContainsFunc(b.families, func(g evidence.Family) bool { return f.Name == g.Name })
	})
}

func known(figures *evidence.Figures) int {
	n := 0
	for figure := range evidence.Processes + 1 {
		if figures.Has(figure) {
			n++
		}
	}
	return n
}

// seriesOf returns the whole readings that have a time, one for each time, or else those that are listed.
func seriesOf(group []*reading, byTime bool) []*part {
	var series []*part
	for _, r := range group {
		// A limit stands for every snapshot.
		if (byTime && !r.time.IsZero() || !byTime && r.listed) && !r.excerpt && !r.single && r.Format != FormatLimit {
			series = append(series, r.part)
		}
	}
	if !byTime {
		// One date above many readings is the time of none.
		for _, p := range series {
			p.time = time.Time{}
		}
		return series
	}
	slices.SortStableFunc(series, func(a, b *part) int { return a.time.Compare(b.time) })
	return slices.CompactFunc(series, func(a, b *part) bool { return a.time.Equal(b.time) })
}

// showingMost returns the index of the reading with the most kinds of figure, and of those the
// largest. Profiles go by their size alone.
func showingMost(group []*reading) int {
	best, bestKinds, bestSize := 0, -1, 0.0
	for i, r := range group {
		kinds, size := known(&r.Figures), r.size()
		if r.profile != nil {
			kinds = 0
		}
		if kinds > bestKinds || (kinds == bestKinds && size > bestSize) {
			best, bestKinds, bestSize = i, kinds, size
		}
	}
	return best
}

// size adds up a reading's bytes or goroutines, or else its figures. It only serves to compare two.
func (r *reading) size() float64 {
	var size float64
	if r.profile != nil {
		for row := range r.profile.rows() {
			size += float64(cmp.Or(row.bytes, row.count))
		}
		return size
	}
	for _, f := range r.families {
		if finite(f.Sum) && r.Figures.Empty() {
			size += f.Sum
		}
	}
	for _, container := range r.scraped {
		size += sizeOf(&container.figures)
	}
	return size + sizeOf(&r.Figures)
}

func sizeOf(figures *evidence.Figures) (size float64) {
	for figure := range evidence.Processes + 1 {
		// These do not follow memory.
		if v, _ := figures.Get(figure); !math.IsInf(v, 0) && figure != evidence.HeapAllocated &&
			figure != evidence.LastGC && figure != evidence.ProcessStart && (figure != evidence.Limit || !figures.Has(evidence.WorkingSet)) {
			size += v
		}
	}
	return size
}

// deal numbers the rounds of a series, and puts the readings that were taken once in the round of
// their time, or else in the last.
func deal(series, lone []*part) []*part {
	slices.SortStableFunc(series, func(a, b *part) int { return cmp.Or(a.time.Compare(b.time), cmp.Compare(a.origin.Line, b.origin.Line)) })
	round, start := 1, 0
	for i, p := range series {
		if p.time.Sub(series[start].time) > maxFetchGap ||
			slices.ContainsFunc(series[start:i], func(other *part) bool { return other.Format == p.Format }) {
			round, start = round+1, i
		}
		p.round = round
	}
	for _, p := range lone {
		p.round = round
		if len(series) > 0 {
			nearest := series[len(series)-1]
			if !p.time.IsZero() {
				nearest = slices.MinFunc(series, func(a, b *part) int { return cmp.Compare(a.time.Sub(p.time).Abs(), b.time.Sub(p.time).Abs()) })
			}
			p.round, p.time = nearest.round, nearest.time
		}
	}
	return append(series, lone...)
}
