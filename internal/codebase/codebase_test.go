package codebase_test

import (
	"testing"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/codebase"
	"github.com/caulk-dev/caulk/internal/evidence"
)

func survey(t *testing.T, frames ...evidence.Frame) *codebase.Code {
	t.Helper()
	known, err := catalog.Load()
	if err != nil {
		t.Fatal(err)
	}
	return codebase.New(frames, "", known, nil)
}

func TestALibrarysClosureInlinedIntoMainDoesNotMakeItTheMainModule(t *testing.T) {
	inlined := evidence.Frame{Function: "main.main.WithRetry.func1", File: "example.org/dep@v1.2.0/retry.go"}
	own := evidence.Frame{Function: "acme.io/op/app.Run", File: "acme.io/op/app/app.go"}
	if code := survey(t, inlined, own); code.Owns(inlined) || !code.Owns(own) {
		t.Errorf("owns the closure: %t; owns the user's function: %t", code.Owns(inlined), code.Owns(own))
	}
}

func TestALibraryWithAVersionInItsPathIsKnownWithoutItsFile(t *testing.T) {
	if frame := (evidence.Frame{Function: "gopkg.in/yaml%2ev3.(*parser).node"}); survey(t, frame).Owns(frame) {
		t.Errorf("%s is taken for the user's", codebase.PackageOf(frame.Function))
	}
}

func TestAMainModuleThatBazelFetchedIsTheUsers(t *testing.T) {
	main := evidence.Frame{Function: "main.main", File: "external/io_acme_op/cmd/op/main.go"}
	own := evidence.Frame{Function: "acme.io/op/app.Run", File: "external/io_acme_op/app/app.go"}
	library := evidence.Frame{Function: "example.org/dep.Retry", File: "external/org_example_dep/retry.go"}
	code := survey(t, main, own, library)
	if !code.Owns(own) || code.Owns(library) || code.Relative(own).File != "app/app.go" {
		t.Errorf("owns the user's function: %t, in %s; owns the library's: %t", code.Owns(own), code.Relative(own).File, code.Owns(library))
	}
}

func TestAModuleIsKnownWhereverItsCacheIs(t *testing.T) {
	for _, cache := range []string{"", "/go/pkg/mod/", "/example.com/go/pkg/mod/", "/gomodcache/", "/build/.cache/go1.26/mod/", "D:/cache/"} {
		for _, want := range []string{"k8s.io/client-go", "go.opencensus.io", "gopkg.in/yaml.v3", "github.com/nats-io/nats.go"} {
			file := cache + want + "@v1.2.3/inner/file.go"
			if module, version, ok := codebase.Versioned(file); module != want || version != "v1.2.3" || !ok {
				t.Errorf("%s is of %q at %q (%v)", file, module, version, ok)
			}
		}
	}
}
