package dates_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/read/dates"
)

func TestADateIsFoundHoweverItIsWritten(t *testing.T) {
	layouts := []string{
		time.UnixDate, time.RFC3339, time.RFC1123Z, time.DateTime, time.ANSIC, "Mon Jan _2 03:04:05 PM MST 2006", "Mon _2 Jan 2006 03:04:05 PM MST",
		"Mon _2 Jan 15:04:05 MST 2006", "20060102T150405Z", "2006/01/02 15:04:05.000", "02.01.2006 15:04:05", "2 January 2006, 15:04:05",
		"Jan 2, 2006 at 3:04:05pm", "02-Jan-2006_15-04-05", "2006-Jan-02 15:04:05", "02/01/2006 15:04:05", "1/2/2006, 3:04:05 PM",
		"Mon_Jan_02_15_04_05_MST-2006",
	}
	rapid.Check(t, func(t *rapid.T) {
		want := time.Unix(rapid.Int64Range(1e9, 2e9).Draw(t, "seconds"), 0).UTC()
		text := "heap-" + want.Format(rapid.SampledFrom(layouts).Draw(t, "layout")) + ".txt"
		if m, ok := dates.Find(text); !ok || !m.HasYear || !m.HasClock || !slices.ContainsFunc(m.Date[:], want.Equal) {
			t.Fatalf("%q gives %+v, want %v", text, m, want)
		}
	})
}

func TestOtherNumbersAreNoDate(t *testing.T) {
	for _, text := range []string{"heap-12", "1772366410", "v1.2.3", "10.0.0.1", "2026-13-45", "31-02-2026", "market-5", "decoder 12", "web-7d9f8b6c5-5may2", "12:00:01"} {
		if m, ok := dates.Find(text); ok {
			t.Errorf("%q gives %+v", text, m)
		}
	}
}

func TestOneDateMaySettleTheOrderOfAll(t *testing.T) {
	for want, texts := range map[int][]string{1: {"01/02/2026", "13/02/2026"}, 2: {"01/02/2026", "02/02/2026"}, 0: {"13/02/2026", "02/13/2026"}} {
		var all []dates.Date
		for _, text := range texts {
			m, _ := dates.Find(text)
			all = append(all, m.Date)
		}
		if got := dates.Orders(all); len(got) != want {
			t.Errorf("%v may be in the orders %v", texts, got)
		}
	}
}

func FuzzFind(f *testing.F) {
	for _, seed := range []string{"Sun Mar  1 12:00:00 UTC 2026", "heap-01-02-2026_1200.txt", "2026-03-01T12:00:00.5+01:00", "1st May"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if m, ok := dates.Find(text); ok && (m.From >= m.To || m.To > len(text) || m.Date == dates.Date{}) {
			t.Errorf("%q gives %+v", text, m)
		}
	})
}
