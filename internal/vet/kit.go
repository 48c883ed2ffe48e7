package vet

import (
	"fmt"
	"go/version"
	"path"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/load"
)

// kitGo is the oldest Go that the kit works with.
const kitGo = "1.22"

// A kitModule is one that fixes recommend, with the oldest versions that its go.mod allows.
type kitModule struct {
	name  string
	needs []requirement
}

type requirement struct{ module, oldest string }

// kitFor returns the module that the fix of a kind recommends, if any.
func kitFor(kind catalog.Kind) (kitModule, bool) {
	switch kind {
	case "transport-cache", "informer-handler":
		return kitModule{"kit/clientpool", []requirement{{"k8s.io/client-go", "v0.31.0"}, {"sigs.k8s.io/controller-runtime", "v0.19.0"}}}, true
	case "tracer-provider":
		return kitModule{"kit/tracing", []requirement{{"go.opentelemetry.io/otel", "v1.27.0"}}}, true
	}
	return kitModule{}, false
}

// kitCaveat returns a sentence to follow a kind's fix if the module is too old for the kit, or "".
func kitCaveat(kind catalog.Kind, source *load.Source) string {
	kit, ok := kitFor(kind)
	if !ok {
		return ""
	}
	var needed []string
	if source.Go != "" && version.Compare("go"+source.Go, "go"+kitGo) < 0 {
		needed = append(needed, fmt.Sprintf("Go %s (go.mod has %s)", kitGo, source.Go))
	}
	for _, need := range kit.needs {
		// A version from before modules, such as v12.0.0+incompatible, is older than any since.
		has := source.Versions[need.module]
		if semver.IsValid(has) && has != "v0.0.0" && (semver.Compare(has, need.oldest) < 0 || semver.Build(has) != "") {
			needed = append(needed, fmt.Sprintf("%s %s (go.mod has %s)", path.Base(need.module), need.oldest, has))
		}
	}
	if len(needed) == 0 {
		return ""
	}
	return fmt.Sprintf(" This module is too old for %s, which needs %s: upgrade, or make the change without it.", kit.name, strings.Join(needed, ", "))
}
