package vet

import (
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/check"
	"github.com/caulk-dev/caulk/internal/vet/load"
)

func TestTheKitsOldestVersionsAreThoseOfItsModules(t *testing.T) {
	known, err := catalog.Load()
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range check.Kinds(known) {
		entry, _ := known.Lookup(kind)
		kit, ok := kitFor(kind)
		if ok != strings.Contains(entry.Fix, "kit/") || !strings.Contains(entry.Fix, kit.name) {
			t.Errorf("%s has the kit module %q and the fix %q", kind, kit.name, entry.Fix)
		}
		if !ok {
			continue
		}
		text, err := os.ReadFile("../../" + kit.name + "/go.mod")
		if err != nil {
			t.Fatal(err)
		}
		file, err := modfile.Parse("go.mod", text, nil)
		if err != nil {
			t.Fatal(err)
		}
		if strings.TrimSuffix(file.Go.Version, ".0") != kitGo {
			t.Errorf("%s needs Go %s, not %s", kit.name, file.Go.Version, kitGo)
		}
		for _, need := range kit.needs {
			if !slices.ContainsFunc(file.Require, func(r *modfile.Require) bool { return r.Mod.Path == need.module && r.Mod.Version == need.oldest }) {
				t.Errorf("%s does not require %v", kit.name, need)
			}
		}
	}
}

func TestOldVersionsOfGoAndOfTimesBeforeModulesAreTooOldForTheKit(t *testing.T) {
	got := kitCaveat("informer-handler", &load.Source{Go: "1.19", Versions: map[string]string{"k8s.io/client-go": "v12.0.0+incompatible"}})
	if want := "Go 1.22 (go.mod has 1.19), client-go v0.31.0 (go.mod has v12.0.0+incompatible)"; !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}
