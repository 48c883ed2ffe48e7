package trend

const (
	// creepChance is how unlikely so many rises must be of a series that wanders. It takes five in a row.
	creepChance = 0.04
	// creepShare is the least part of the intervals that must rise.
	creepShare = 0.8
	// creepLateShare is the least part of the gain that must come in the second half. A warm-up fades.
	creepLateShare = 0.25
)

// creeps reports whether the series rises in nearly every interval, and does not fade. The first
// interval may hold a warm-up, so its size is left out.
func (s Series) creeps() bool {
	rises, _ := s.Moves()
	intervals, warm := s.Len()-1, s.from(1)
	return float64(rises) >= creepShare*float64(intervals) && atLeast(rises, intervals, 0.5) < creepChance &&
		warm.Growth() > warm.Setback() && warm.LateGrowth() >= creepLateShare*warm.Growth()
}
