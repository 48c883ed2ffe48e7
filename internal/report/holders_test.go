package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/heap/holders"
	"github.com/caulk-dev/caulk/internal/result"
)

func sessionsHolder() evidence.Holder {
	return evidence.Holder{
		RetainedBytes: 3 << 20, Objects: 60_000,
		Path: []string{"global used by example.com/shop/cart.Open", ".byID map[string]*cart.\x1b[2Jsession"},
		Pile: evidence.Pile{Shape: evidence.PileMap, Type: "map[string]*cart.session", Entries: 20_000},
	}
}

func TestHoldersTextSaysWhatIsSharedGrownAndUnsampled(t *testing.T) {
	h := sessionsHolder()
	h.Shared, h.SharedWith, h.GrowthBytes = true, []string{"goroutine example.com/shop/cart.expire"}, new(int64(1<<20))
	for i := range 20 {
		h.Path = append(h.Path, fmt.Sprint(".f", i))
	}
	var text strings.Builder
	if err := Holders(&text, &holders.Report{ReachedBytes: 4 << 20, Base: &holders.Base{}, Holders: []evidence.Holder{h}}, Style{}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"+1 MiB      map[string]*cart.session with 20,000 entries   now 3 MiB",
		"global used by cart.Open → .byID map[string]*cart.session → .f0 → (11 more steps)", "→ .f12", "→ .f19",
		"Also reached from goroutine cart.expire.", "no allocation samples",
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("want %q in:\n%s", want, text.String())
		}
	}
}

func TestAFindingShowsItsHolder(t *testing.T) {
	for _, role := range []result.Role{result.Cause, result.Note} {
		var text strings.Builder
		d := &result.Diagnosis{Findings: []result.Finding{{Role: role, HeldBy: new(sessionsHolder())}}}
		if err := Text(&text, d, Style{}); err != nil || !strings.Contains(text.String(), "Held by  map[string]*cart.session with 20,000 entries   3 MiB") {
			t.Errorf("got %v:\n%s", err, text.String())
		}
	}
}

func TestHoldersTextGivesEntriesKeepersAndInformers(t *testing.T) {
	h := sessionsHolder()
	h.Pile.KeyType, h.Pile.ValueType, h.Pile.EntriesGrowth, h.Pile.EntriesLost = "string", "*v1.Secret", new(int64(40)), new(uint64(2))
	h.StoredAt = []evidence.Caller{{Frame: evidence.Frame{Function: "example.com/shop/cart.Open", File: "cart.go", Line: 7}}}
	r := &holders.Report{
		ReachedBytes: 4 << 20, Holders: []evidence.Holder{h},
		InformerCaches: []holders.Cache{{Type: "*v1.Pod", Stores: 2, Entries: 1295, Bytes: 21 << 20}},
	}
	var text strings.Builder
	if err := Holders(&text, r, Style{}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"20,000 × *v1.Secret in a map by string", "42 gained, 2 lost", "Stored by cart.Open   cart.go:7", "1,295 × *v1.Pod   21 MiB   in 2 stores",
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("want %q in:\n%s", want, text.String())
		}
	}
}
