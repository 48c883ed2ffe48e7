package words

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
	"github.com/caulk-dev/caulk/internal/units"
)

func (t teller) summary() string {
	if t.historyIsEmpty() && len(t.Run.Memory.Now.Parts)+len(t.Evidence.Lifetimes)+len(t.Evidence.Tables)+len(t.Findings) == 0 {
		return noHistory
	}
	return sentences(t.top(), t.claim(), t.ended())
}

// top says which pod of kubectl top the diagnosis is about.
func (t teller) top() string {
	pod := t.Look.Setup.Top
	if pod == nil || t.Evidence.Observed != nil {
		return ""
	}
	name := strings.TrimSuffix(pod.Pod+"/"+pod.Container, "/")
	if len(t.Evidence.Pods) == 1 {
		return fmt.Sprintf("%s has a working set of %s.", name, units.Bytes(pod.WorkingSet))
	}
	return fmt.Sprintf("The largest in kubectl top is %s, at %s.", name, units.Bytes(pod.WorkingSet))
}

func (t teller) claim() string {
	switch c := t.Claim; {
	case c.IsGrowth() && t.Doubt != nil:
		return t.doubtedGrowth()
	case c.Kind == verdict.Grows:
		return sentences(t.growth(), t.outgrown(), t.forecast(), t.otherRuns())
	case c.Kind == verdict.Outside:
		return sentences(t.outside(), t.forecast(), t.otherRuns())
	case c.Kind == verdict.AtRisk:
		return t.risk()
	case c.Kind == verdict.Large:
		return sentences(t.large(), t.open())
	case t.Verdict == result.NoLeak:
		return t.level()
	}
	return sentences(t.heapSize(), t.open())
}

func (t teller) growth() string {
	c, r := t.Claim, t.Run.Run
	var first string
	if len(c.Sites) > 0 && c.Sites[0].Entry.Kind == catalog.InboundRequests {
		first = "Clients hold ever more open."
	}
	var count trend.Interval
	for _, site := range c.Sites {
		count = count.Plus(site.CountSlope)
	}
	piling := "Goroutines keep piling up" + perHour(r, count)
	switch q := c.Figure.Quantity; {
	case q == measure.StackMemory && count.Value > 0:
		return sentences(first, piling+", and their stacks grow"+rate(r, c.Rate)+".")
	case q == measure.Goroutines:
		return sentences(first, piling+".")
	case c.Rate.Value > 0 && count.Value > 0 && !r.Live.Rising():
		return sentences(first, piling+", and the Go heap grows"+rate(r, c.Rate)+".")
	case c.Rate.Value > 0 || len(c.Sites) == 0:
		return sentences(first, subject(c.Figure)+" grows"+rate(r, c.Rate)+".",
			when(q == measure.AnonymousMemory, "It takes Go's own figures to say whether that is the Go heap or native code."))
	case len(c.Sites[0].Families) > 0:
		series := c.Sites[0].Families[0].Series
		return "A metric keeps gaining series" + perHour(r, trend.Interval{Value: series.Growth() / series.Span()}) + ", though they are still a small part of the Go heap."
	}
	return "Live objects keep piling up, though they are still a small part of the Go heap."
}

func (t teller) outgrown() string {
	area := t.Run.Outgrown()
	if area == nil || len(t.Claim.Sites) == 0 {
		return ""
	}
	return subject(area.Trend) + " grows faster still," + rate(t.Run.Run, area.Slope) + "; unless the leaked objects keep it, that is the larger fault."
}

func (t teller) outside() string {
	r, top, now := t.Run, t.Claim.Areas[0], t.Run.Memory.Now
	var text string
	switch {
	case top.Rising():
		text = subject(top.Trend) + " grows" + rate(r.Run, top.Slope) + "."
	case t.Claim.IsGrowth():
		text = fmt.Sprintf("%s grew from %s to %s, though not steadily.", subject(top.Trend), units.Bytes(top.First()), units.Bytes(top.Last()))
	case top.Quantity == measure.Remainder:
		anonymous, known := now.Parts[ledger.Anonymous]
		text = sentences(fmt.Sprintf("The program uses %s.", units.Bytes(r.Memory.InUse())),
			when(known && r.BeyondAnonymous(top), fmt.Sprintf("Anonymous memory, which includes the Go heap, is only %s of that.", units.Bytes(anonymous))))
	default:
		text = fmt.Sprintf("%s is %s of %s.", subject(top.Trend), units.Bytes(top.Now), units.Bytes(r.Memory.InUse()))
	}
	inactive, heap := now.Parts[ledger.InactiveCache], cmp.Or(r.Heap().Last(), now.Parts[ledger.LiveHeap])
	return sentences(text,
		when(t.Where == result.PageCache && now.MayHideTmpfs(), "It may be tmpfs, which can cause a kill."),
		when(t.Where == result.PageCache && inactive > top.Now, fmt.Sprintf("A further %s is inactive, and outside the working set.", units.Bytes(inactive))),
		when(heap > 0, fmt.Sprintf("The live Go heap, at %s, does not explain that.", units.Bytes(heap))),
		t.observed())
}

func (t teller) risk() string {
	r, killed := t.Run, victim(t.Run)+" has been OOM-killed"+times(t.kills())+"."
	if t.Claim.Rule == verdict.Killed && t.kills() == 1 {
		killed = victim(r) + " was OOM-killed" + killedAt(r) + "."
	}
	open := "It does not grow in this window."
	if !r.Settled() {
		open = t.open()
	}
	switch t.Claim.Rule {
	case verdict.NearLimit:
		used := measure.Held(r.Memory.Now) / r.Setup.Limit
		return sentences(fmt.Sprintf("Memory is at %s of the %s limit.", units.Percent(used), units.Bytes(r.Setup.Limit)), when(t.kills() > 0, killed), open)
	case verdict.OutOfMemory:
		return t.crashed()
	case verdict.KilledAtStart:
		return t.killedAtStart()
	case verdict.Unreaped:
		return "Child processes are not reaped: " + zombies(r) + ". They hold little memory, but use up process IDs."
	case verdict.GCOff:
		return "GOGC is off and GOMEMLIMIT is not set, so garbage is never collected. Each sample that caulk takes forces a collection, which hides that growth."
	case verdict.ProvenStuck:
		return sentences("Goroutines have leaked.", t.open())
	case verdict.Steps:
		return fmt.Sprintf("One site grew by %s %s. The pauses get longer, so it is too soon to say that it has stopped.", units.Bytes(t.Claim.Sites[0].Gain.Value), inSteps)
	}
	return sentences(killed, open)
}

// times words how often something happened, where that is more than once.
func times(n int) string { return when(n > 1, fmt.Sprintf(" %d times", n)) }

func (t teller) large() string {
	switch first := t.Claim.Sites[0]; t.Claim.Rule {
	case verdict.LargeRow:
		return "One cause stands out in the table."
	case verdict.LargeGauge:
		return "One cause stands out in the metrics."
	case verdict.UnlikeSibling:
		return "It holds much that its healthy sibling does not."
	default:
		if t.Where == result.GoStacks {
			return fmt.Sprintf("One cause holds %s.", units.Count(first.Goroutines, "goroutine"))
		}
		return fmt.Sprintf("One cause holds %s.", units.Bytes(first.Bytes))
	}
}

func (t teller) level() string {
	switch main := t.Claim.Figure; {
	case main.Creeps:
		return fmt.Sprintf("%s creeps up to %s, but more slowly than you tolerate.", subject(main), units.Bytes(main.Last()))
	case main.Shape == trend.Levelled:
		return fmt.Sprintf("%s rose and has levelled off at about %s.", subject(main), units.Bytes(main.Last()))
	case main.Shape == trend.Swinging:
		return fmt.Sprintf("%s swings by %s and comes back.", subject(main), units.Bytes(main.Swing))
	default:
		return fmt.Sprintf("%s is level at about %s.", subject(main), units.Bytes(main.Median()))
	}
}

// heapSize says how large a heap is that was seen once, and what is largest in it.
func (t teller) heapSize() string {
	switch total, top := t.Run.Largest(); {
	case len(t.Run.Snapshots) > 1:
		return ""
	case total == 0:
		return t.seenOnce()
	case top.Function == "":
		return fmt.Sprintf("The heap is about %s; the rows do not show which sites allocated %s of it.", units.Bytes(total), units.Bytes(top.Bytes))
	default:
		return fmt.Sprintf("The heap is about %s, of which the largest site, %s, has %s.", units.Bytes(total), qualified(top.Function), units.Bytes(top.Bytes))
	}
}

func (t teller) forecast() string {
	f := t.Forecast
	if f == nil {
		return ""
	}
	limit, in := units.Bytes(f.Run.Setup.Limit), f.Seconds
	about := fmt.Sprintf("reaches the %s limit in about %s (%s to %s).", limit, duration(in.Value), duration(in.Low), duration(in.High))
	switch {
	case in.Value == 0:
		return when(t.kills() == 0, fmt.Sprintf("It may reach the %s limit at any moment.", limit))
	case in.High == measure.Horizon:
		return fmt.Sprintf("It reaches the %s limit in %s at the soonest.", limit, duration(in.Low))
	case f.Run != t.Run:
		return "At that pace, the running container " + about
	}
	return "Memory " + about
}

// otherRuns says what the runs beside a growing one show.
func (t teller) otherRuns() string {
	if !t.Grows() {
		return ""
	}
	tally, text := t.Run.Tally(), when(t.kills() > 0, "The container has been OOM-killed"+times(t.kills())+".")
	if tally.Climbs > 1 && tally.Kills > 0 {
		text = fmt.Sprintf("The same climb shows in %d of %d runs, and led to %s.", tally.Climbs, tally.Judged, units.Count(float64(tally.Kills), "OOM kill"))
	} else if tally.Climbs > 1 {
		text = sentences(fmt.Sprintf("The same climb shows in %d of %d runs.", tally.Climbs, tally.Judged), text)
	}
	if tally.Level > 0 && t.Run.Pod != "" {
		text = sentences(text, fmt.Sprintf("It shows in pod %s but not in %s, as when only the leader works.", t.Run.Pod, units.Count(float64(tally.Level), "other replica")))
	}
	if began := t.Claim.Rollout(); began != nil {
		text = sentences(text, fmt.Sprintf("The growth began with image %s, rolled out on %s; %s did not grow.", began.Image, began.At.Format(time.DateOnly), began.PreviousImage))
	}
	return text
}

// observed words the growth that the user read off a dashboard, if there is any.
func (t teller) observed() string {
	if !t.Run.ObservedGrowth() {
		return ""
	}
	o, limit := t.Evidence.Observed, t.Run.Setup.Limit
	text := fmt.Sprintf("Memory went from %s to %s", units.Bytes(o.From), units.Bytes(o.To))
	if o.Over == 0 {
		return text + "."
	}
	text += " in " + units.Duration(o.Over)
	if left := limit - o.To; left > 0 {
		text += fmt.Sprintf("; at that pace it meets the %s limit in %s, which is a kill only if the kernel cannot reclaim it",
			units.Bytes(limit), duration(o.Over.Seconds()*left/(o.To-o.From)))
	}
	return text + "."
}

// stopgap says how to get through the night.
func (t teller) stopgap() string {
	s := t.Stopgap
	text := "Restart it every " + duration(s.RestartEverySeconds)
	switch day, week := units.Bytes(float64(s.LimitForADayBytes)), units.Bytes(float64(s.LimitForAWeekBytes)); {
	case float64(s.LimitForADayBytes) > t.Run.Setup.Limit:
		text += ", or raise the limit to " + day + " to last a day (" + week + " for a week)"
	case float64(s.LimitForAWeekBytes) > t.Run.Setup.Limit:
		text += ", or raise the limit to " + week + " to last a week"
	}
	if s.GoMemoryLimitGainsSeconds < minorGain*s.RestartEverySeconds {
		return text + ". GOMEMLIMIT will not help."
	}
	return fmt.Sprintf("%s. GOMEMLIMIT=%s would buy %s more, but no cure.", text, advisedGoLimit(t.Run.Setup.Limit), duration(s.GoMemoryLimitGainsSeconds))
}

// minorGain is a share of a run's life that is not worth a change of setting.
const minorGain = 0.1
