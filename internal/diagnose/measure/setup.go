package measure

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// A Setup is how the program's container is configured, and what has happened to it.
type Setup struct {
	// Container is the program's, or nil. If there were several to choose from, they are in Choices.
	Container *evidence.Container
	Choices   []evidence.Container
	// Top is the program's row in kubectl top, or nil.
	Top *evidence.PodUsage
	// Limit and GoLimit are the container's limit and GOMEMLIMIT, or 0.
	Limit, GoLimit float64
	// GoLimitUnset says that GOMEMLIMIT is known not to be set, and GCOff that GOGC is off.
	GoLimitUnset, GCOff bool
	// Kills is the fewest OOM kills that the container has had, and Killed says that one ended this run.
	Kills  int
	Killed bool
	// workingSet is what the user read off a dashboard or kubectl top, or 0.
	workingSet float64
}

const (
	// pressShare is the share of the limit from which memory presses on it.
	pressShare = 0.9
	// killLag is how much later than a kill a snapshot may still be taken for the killed run's.
	killLag = 30 * time.Second
)

// add fills in the limits and the kills. What was measured in the running container outweighs a
// manifest, which may have changed since.
func (s *Setup) add(r *Run) {
	if c := s.Container; c != nil {
		s.Limit, s.GoLimit, s.GoLimitUnset = c.Limit, c.GoMemoryLimit, c.GoMemoryLimit == 0 && !c.HiddenEnv
	}
	for _, kill := range r.Source.Kills {
		if limit, ok := kill.Figures.Get(evidence.Limit); ok && !math.IsInf(limit, 0) && !kill.NodeWide {
			s.Limit = cmp.Or(s.Limit, limit)
		}
	}
	if limit, ok := r.Latest(evidence.Limit); ok && !r.Memory.Shared && !math.IsInf(limit, 0) {
		s.Limit = limit
	}
	if limit, ok := r.Latest(evidence.GoMemoryLimit); ok {
		if s.GoLimit, s.GoLimitUnset = limit, math.IsInf(limit, 0); s.GoLimitUnset {
			s.GoLimit = 0
		}
	}
	s.Limit = cmp.Or(r.Source.Limit, s.Limit)
	s.GCOff = slices.ContainsFunc(r.Snapshots, func(snapshot *evidence.Snapshot) bool { return gcOff(&snapshot.Figures) })

	var counted float64
	if !r.Memory.Shared {
		count := r.Figure(evidence.OOMKills)
		counted, s.Killed = count.Last(), count.Growth() > 0
	}
	reported := s.reportedKills(r.Source.Containers)
	s.Killed = s.Killed || r.Killed || slices.ContainsFunc(reported, r.endedAt)
	if s.Kills = max(len(reported), len(r.Source.Kills), int(min(counted, math.MaxInt32))); s.Killed {
		s.Kills = max(s.Kills, 1)
	}
}

// reportedKills returns the times of the different kills in the container's statuses. One may be zero.
func (s *Setup) reportedKills(statuses []evidence.Container) []time.Time {
	var times []time.Time
	for _, c := range statuses {
		if s.Container != nil && c.OOMKilled && c.Name == s.Container.Name && !slices.ContainsFunc(times, c.KilledAt.Equal) {
			times = append(times, c.KilledAt)
		}
	}
	return times
}

// endedAt reports whether a moment is within two intervals of the run's last snapshot.
func (r *Run) endedAt(t time.Time) bool {
	reach := max(killLag, 2*r.To.Sub(r.From)/time.Duration(len(r.Snapshots)))
	return !r.To.IsZero() && t.After(r.From) && t.After(r.To.Add(-killLag)) && t.Before(r.To.Add(reach))
}

// Pressed reports whether so many bytes press on the limit.
func (s *Setup) Pressed(bytes float64) bool { return s.Limit > 0 && bytes >= pressShare*s.Limit }
