package units

import (
	"flag"
	"fmt"
	"log"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// TestMain fixes the seed of the property tests. -rapid.seed on the command line overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func TestSizesMeanWhatTheyMeanWhereTheyComeFrom(t *testing.T) {
	for text, want := range map[string]float64{
		"1.5GiB": 1.5 * GiB, "512Mi": 512 * MiB, "512mib": 512 * MiB, "512M": 512e6, "1.3 GB": 1.3e9, "2G": 2e9,
		"1.5g": 1.5 * GiB, "1e9": 1e9, "129E6": 129e6, " 134217728 ": 128 * MiB, "4k": 4000, "4K": 4096, "7 bytes": 7,
	} {
		if got, err := ParseBytes(text); err != nil || got != want {
			t.Errorf("ParseBytes(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestObservationsTakeRangesAndTimes(t *testing.T) {
	for text, want := range map[string]Observation{
		"1GiB":                      {GiB, GiB, 0},
		"250..900MiB":               {250 * MiB, 900 * MiB, 0},
		"250MiB..1.5GiB/4w":         {250 * MiB, 1.5 * GiB, 4 * Week},
		"250 MB .. 1 GB / 4 Weeks":  {250e6, 1e9, 4 * Week},
		"2Gi..1Gi/1h30m":            {2 * GiB, GiB, 90 * time.Minute},
		"0..1Gi/day":                {0, GiB, Day},
		"1e8..1e9/2 days 12 hours ": {1e8, 1e9, 60 * time.Hour},
	} {
		if got, err := ParseObservation(text); err != nil || got != want {
			t.Errorf("ParseObservation(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestWhatIsAmbiguousIsRefusedWithTheFix(t *testing.T) {
	for text, fix := range map[string]string{
		"512m": "Write 512Mi", "1,3GiB": "Write 1.3GiB", "1,300MiB": "Write 1300MiB or 1.300MiB",
		"1,300,000": "Write 1300000", "": "such as 512Mi", "-1Gi": "such as 512Mi", "NaN": "such as 512Mi",
		"5 pages": "Use B, KiB", "1e999": "Check the unit", "250..1.3GiB": "Give both", "250Mi..900": "Give both",
		"250Mi-1Gi": "two dots", "1...5Gi": "two dots", "1Gi/4w": "start and its end", "1..2Gi/4m": "4min or 4mo",
		"1..2Gi/": "such as 90min", "1..2Gi/0s": "such as 90min", "1..2Gi/4": "such as 90min", "1..2Gi/99999w": "such as 90min",
	} {
		if got, err := ParseObservation(text); err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("ParseObservation(%q) = %v, %v; want an error with %q", text, got, err, fix)
		}
	}
}

func TestWhatIsPrintedCanBeReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.Float64Range(KiB, 900*GiB)
		from, to := sizes.Draw(t, "from"), sizes.Draw(t, "to")
		over := time.Duration(rapid.Int64Range(1, 1e8).Draw(t, "seconds")) * time.Second
		text := strings.ReplaceAll(fmt.Sprintf("%s..%s/%s", Bytes(from), Bytes(to), Duration(over)), ",", "")
		got, err := ParseObservation(text)
		// Two digits are within a twentieth.
		near := func(a, b float64) bool { return math.Abs(a-b) <= a/19 }
		if err != nil || !near(got.From, from) || !near(got.To, to) || !near(got.Over.Seconds(), over.Seconds()) {
			t.Fatalf("ParseObservation(%q) = %v, %v", text, got, err)
		}
	})
}

func TestAnyTextGivesAnErrorOrSaneFigures(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"1", "0", "999", ".", "..", "/", "e", "-", ",", " ", "Gi", "m", "w", "B", "É"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 9).Draw(t, "pieces"), "")
		o, err := ParseObservation(text)
		if sane := min(o.From, o.To) >= 0 && max(o.From, o.To) <= maxBytes && o.Over >= 0; err == nil && !sane {
			t.Fatalf("ParseObservation(%q) = %v", text, o)
		}
	})
}

func TestKubernetessMillibytesAreReadWhereTheyCannotBeMebibytes(t *testing.T) {
	if got, err := ParseBytes("1288490188800m"); got != 1288490189 || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}
