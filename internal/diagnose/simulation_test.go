package diagnose_test

import (
	"flag"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

var (
	simRuns = flag.Int("sim.runs", 300, "the number of simulated programs for each row")
	// At 0.1 the live heap's noise is 0.3 to 1.5 MiB; on recordings of real operators it is mostly under 0.5.
	simUnrest = flag.Float64("sim.unrest", 0.1, "how much the memory in flight varies")
	simSeed   = flag.Uint64("sim.seed", 0, "the first seed of the simulation")
)

// published returns the percentages in the row of a doc's table that starts with some cells.
func published(t *testing.T, doc, cells string) []float64 {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + doc)
	if err != nil {
		t.Fatal(err)
	}
	_, rest, found := strings.Cut(string(text), "\n| "+cells+" |")
	if !found {
		t.Fatalf("%s has no row %q", doc, cells)
	}
	row, _, _ := strings.Cut(rest, "\n")
	var shares []float64
	for _, match := range regexp.MustCompile(`([\d.]+)%`).FindAllStringSubmatch(row, -1) {
		share, _ := strconv.ParseFloat(match[1], 64)
		shares = append(shares, share)
	}
	return shares
}

// hold fails unless a share of runs is as good as the published percentage.
func hold(t *testing.T, count, runs int, want float64, lowerIsBetter bool) {
	t.Helper()
	got := math.Round(1000*float64(count)/float64(runs)) / 10
	if t.Logf("%.1f%% of %d", got, runs); lowerIsBetter && got > want || !lowerIsBetter && got < want {
		t.Errorf("%.1f%%, and the docs say %.1f%%", got, want)
	}
}

func simulating(t *testing.T) {
	if testing.Short() {
		t.Skip("the simulation is slow, and has nothing for the race detector to find")
	}
	t.Parallel()
}

func TestTheSimulationGivesTheFiguresOfTheDocs(t *testing.T) {
	simulating(t)
	planted := func(plant func(*simulator, float64), mib float64, exact bool) func(*simulator) *evidence.Evidence {
		return func(s *simulator) *evidence.Evidence {
			plant(s, mib*units.MiB)
			return s.evidence(exact)
		}
	}
	healthy := func(s *simulator, _ float64) { s.addHealthyShape() }
	daily := func(s *simulator, bytes float64) {
		if s.addDailyLoad(); bytes > 0 {
			s.leakAtOneSite(bytes)
		}
	}
	for row, program := range map[string]func(*simulator) *evidence.Evidence{
		"Healthy | with the exact heap":                            planted(healthy, 0, true),
		"Healthy | profiles alone":                                 planted(healthy, 0, false),
		"Healthy, daily and weekly load | with the exact heap":     planted(daily, 0, true),
		"Healthy, an old process | goroutine profiles":             func(s *simulator) *evidence.Evidence { return s.counted(0) },
		"8 MiB leak, any of the three | with the exact heap":       planted((*simulator).leakAnyhow, 8, true),
		"16 MiB leak, any of the three | with the exact heap":      planted((*simulator).leakAnyhow, 16, true),
		"8 MiB leak at one site | profiles alone":                  planted((*simulator).leakAtOneSite, 8, false),
		"16 MiB leak, spread out | profiles alone":                 planted((*simulator).leakSpreadOut, 16, false),
		"16 MiB leak in churn | profiles alone":                    planted((*simulator).leakInChurn, 16, false),
		"32 MiB leak, daily and weekly load | with the exact heap": planted(daily, 32, true),
		"7 goroutines, an old process | goroutine profiles":        func(s *simulator) *evidence.Evidence { return s.counted(7) },
	} {
		for column, snapshots := range []int{8, 100} {
			t.Run(fmt.Sprint(row, "/", snapshots), func(t *testing.T) {
				t.Parallel()
				leaks := 0
				for seed := range uint64(*simRuns) {
					if diagnose.Diagnose(program(newSimulator(*simSeed+seed, snapshots, *simUnrest)), catalogue(t), diagnose.Options{}).Verdict == result.Leak {
						leaks++
					}
				}
				hold(t, leaks, *simRuns, published(t, "method.md", row)[column], strings.HasPrefix(row, "Healthy"))
			})
		}
	}
}

// A change is what the second run of a simulated program does with each of its sites.
type change func(site *simSite, leaks bool)

func unchanged(*simSite, bool) {}

// fixed frees what a site leaked. It still allocates as much.
func fixed(site *simSite, leaks bool) {
	if leaks {
		site.garbage, site.size = site.garbage+site.size(1)-site.size(0), constant(0)
	}
}

// idle leaves a twentieth of the load, and the leak as it was for each unit of that.
func idle(site *simSite, leaks bool) {
	const load = 0.05
	if site.garbage, site.turnover = load*site.garbage, load*site.turnover; leaks {
		busy := site.size
		site.size = func(t float64) float64 { return busy(load * t) }
	}
}

func TestOnlySimulatedFixesAreProved(t *testing.T) {
	simulating(t)
	const snapshots = 12
	for column, exact := range []bool{true, false} {
		t.Run(fmt.Sprint("exact=", exact), func(t *testing.T) {
			t.Parallel()
			// Both runs are of one program, but are sampled apart.
			run := func(seed, draw uint64, apply change) *diagnose.Answer {
				s := newSimulator(seed, snapshots, *simUnrest)
				s.leakAnyhow(s.logBetween(8, 64) * units.MiB)
				s.counts, s.random = true, newSimulator(seed+draw<<32, snapshots, 0).random
				for i, site := range s.sites {
					apply(site, i >= simSites && site.turnover == 0)
				}
				return diagnose.Diagnose(s.evidence(exact), catalogue(t), diagnose.Options{})
			}
			rows := map[string]change{"A real fix": fixed, "Unchanged": unchanged, "Unchanged, with a twentieth of the load": idle}
			pairs, proved := 0, map[string]int{}
			for seed := range uint64(*simRuns) {
				before := run(*simSeed+seed, 1, unchanged)
				if before.Verdict != result.Leak {
					continue
				}
				pairs++
				for row, apply := range rows {
					if diagnose.Verify(before, run(*simSeed+seed, 2, apply)).Outcome == result.Fixed {
						proved[row]++
					}
				}
			}
			for row := range rows {
				t.Run(row, func(t *testing.T) {
					hold(t, proved[row], pairs, published(t, "verify.md", row)[column], row != "A real fix")
				})
			}
		})
	}
}
