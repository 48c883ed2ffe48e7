package words

import (
	"fmt"
	"strings"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/diagnose/attribute"
	"github.com/caulk-dev/caulk/internal/diagnose/measure"
	"github.com/caulk-dev/caulk/internal/diagnose/verdict"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/ledger"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/trend"
	"github.com/caulk-dev/caulk/internal/units"
)

func (t teller) finding(found diagnose.Finding) result.Finding {
	f := result.Finding{Kind: found.Entry.Kind, Role: found.Role, Title: found.Entry.Title, Fix: found.Entry.Fix}
	switch {
	case found.Site != nil:
		t.site(&f, found.Site)
	case found.Area != nil:
		t.area(&f, found.Run, found.Area)
	case found.Fault != nil:
		t.fault(&f, found.Fault)
	default:
		f.Title = "A lead, not measured: " + lowerFirst(f.Title)
		var names []string
		for _, mention := range found.Mentions {
			names = append(names, mention.Phrase)
		}
		f.Evidence = lines(when(len(names) > 0, "the text names "+strings.Join(names, ", ")))
	}
	for _, log := range found.Logs {
		f.Evidence = append(f.Evidence, fmt.Sprintf("the log has %q (%s)", log.Phrase, log.Origin))
	}
	return f
}

// addFindingRates gives a finding's growth by the hour, and for each unit of work.
func (t teller) addFindingRates(f *result.Finding, r *attribute.Run, slope trend.Interval) {
	if slope.Value <= 0 {
		return
	}
	f.BytesPerHour = hourly(r, slope)
	if reconciles := r.Figure(evidence.Reconciles); reconciles.Growth() > 0 {
		f.BytesPerReconcileRange = estimate(slope.Scale(reconciles.Span() / reconciles.Growth()))
		f.BytesPerReconcile = f.BytesPerReconcileRange.Value
	}
	if pace := r.WorkPace(); pace > 0 {
		f.Evidence = append(f.Evidence, withMargin(slope.Scale(1/pace))+" "+t.unitOfWork())
		if f.Per = t.Options.Per; f.Per != "" {
			f.BytesPerUnit = estimate(slope.Scale(1 / pace))
		}
	}
}

func (t teller) unitOfWork() string {
	if t.Options.Per != "" {
		return "for each " + t.Options.Per
	}
	return "a reconcile"
}

func (t teller) area(f *result.Finding, r *verdict.Run, a *measure.Area) {
	f.Bytes = int64(a.Now)
	f.Evidence = []string{fmt.Sprintf("%s, %s of the total", units.Bytes(a.Now), units.Percent(a.Now/max(r.Memory.Now.Total, 1)))}
	if a.Growth() >= measure.AreaFloor {
		f.Evidence = []string{fmt.Sprintf("+%s to %s%s", units.Bytes(a.Growth()), units.Bytes(a.Last()), steadiness(a.Series))}
		f.Series = Series(r.Run, label(r.Run, a.Quantity), result.UnitBytes, a.Series)
	}
	if a.Rising() {
		margin := a.Slope.Margin() * a.Span()
		f.GrowthBytes = estimate(trend.Interval{Value: a.Growth(), Low: a.Growth() - margin, High: a.Growth() + margin})
		t.addFindingRates(f, r.Run, a.Slope)
	}
	f.Evidence = lines(append(f.Evidence, areaRemark(r, a))...)
	if a.Quantity == measure.StackArea {
		f.Culprit = r.DeepestGoroutines()
	}
	switch {
	case a.Quantity == measure.PageCache && r.Memory.Now.MayHideTmpfs():
		f.Title = "Cached files, or files on tmpfs: the figures do not say which"
		f.Fix = "First find out which: shmem in the container's memory.stat is the tmpfs, which can cause a kill. The rest is harmless."
	case a.Quantity == measure.HugePages && !r.UsesHugePages():
		f.Title = "Anonymous memory that no process maps; huge pages are only a guess"
		f.Fix = "First find out whether the node has transparent huge pages on. If it has not, look for swap cache, or memory that a driver has pinned."
	case a.Vague():
		f.Title = "Memory that is no Go object: native code, mapped files or the runtime's own"
		f.Fix = "First find out which: the program's whole /metrics gives the runtime's part. What is left is C code's, or mapped."
	}
}

// areaRemark says what the figures leave open about an area, or what it means for a kill.
func areaRemark(r *verdict.Run, a *measure.Area) string {
	now := r.Memory.Now
	switch q := a.Quantity; {
	case q == measure.InactiveCache:
		return "it is outside the working set, and the kernel reclaims it before any kill"
	case q == measure.PageCache && now.MayHideTmpfs():
		return "the figures do not say how much of it is tmpfs, which the kernel cannot reclaim"
	case q == measure.KernelMemory && now.KernelInferred:
		return "inferred, as usage less anonymous memory and page cache; it is mostly reclaimable slab, which raises the working set but causes no kill"
	case q == measure.KernelMemory && now.Parts[ledger.Kernel] > 0:
		return "cgroup v1 does not say how much is reclaimable; such growth mostly is, and then raises the working set but causes no kill"
	case q == measure.HugePages && !r.UsesHugePages():
		return "split huge pages leave such memory, but no counter shows that any are in use"
	case q == measure.HugePages:
		return "it raises the working set; the kernel splits and frees such pages only under pressure"
	case a.Reclaimable && !a.Vague():
		return "it raises the working set, but the kernel reclaims it before any kill"
	case q == measure.StackArea && r.Goroutines.Len() > 0:
		return fmt.Sprintf("%s, with %s of stack each on average", units.Count(r.Goroutines.Last(), "goroutine"), units.Bytes(a.Now/max(r.Goroutines.Last(), 1)))
	}
	return ""
}
