package vet_test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/caulk-dev/caulk/internal/vet"
	"github.com/caulk-dev/caulk/internal/vet/load"
)

// A fragment is code that runs while a connection is open, with what its paths do.
type fragment struct {
	text string
	// returnsOpen and endsOpen say that a path returns, or reaches the end, with no release.
	returnsOpen, endsOpen bool
}

func fragments(depth int) *rapid.Generator[fragment] {
	simple := rapid.SampledFrom([]fragment{
		{text: "conn.Invoke()", endsOpen: true},
		{text: "go func() { conn.Invoke() }()", endsOpen: true},
		{text: "return", returnsOpen: true},
		{text: "panic(0)"},
		{text: "conn.Close()"},
		{text: "defer conn.Close()"},
		{text: "defer func() { conn.Close() }()"},
		{text: "(&wrapper{conn}).stop()"},
	})
	if depth == 0 {
		return simple
	}
	return rapid.OneOf(simple, rapid.Custom(func(t *rapid.T) fragment {
		a, b := fragments(depth-1).Draw(t, "a"), fragments(depth-1).Draw(t, "b")
		return rapid.SampledFrom([]fragment{
			{a.text + "\n" + b.text, a.returnsOpen || a.endsOpen && b.returnsOpen, a.endsOpen && b.endsOpen},
			{"if toss() {\n" + a.text + "\n} else {\n" + b.text + "\n}", a.returnsOpen || b.returnsOpen, a.endsOpen || b.endsOpen},
			{"for toss() {\n" + a.text + "\n}", a.returnsOpen, true},
		}).Draw(t, "form")
	}))
}

// Loading is slow, so all the examples go into one package.
func TestAConnectionIsReportedExactlyIfSomePathLeavesItOpen(t *testing.T) {
	t.Parallel()
	const examples, depth = 300, 4
	var source strings.Builder
	source.WriteString(`package paths
import ("net/http"; "google.golang.org/grpc")
var toss func() bool
type wrapper struct{ conn *grpc.ClientConn }
func (w *wrapper) stop() { w.conn.Close() }
`)
	bodies := map[string]fragment{}
	for seed := range examples {
		body := fragments(depth).Example(seed)
		bodies[fmt.Sprint("paths.f", seed)] = body
		fmt.Fprintf(&source, "func f%d(http.ResponseWriter, *http.Request) {\nconn, _ := grpc.NewClient(\"\")\n_ = conn\n%s\n}\n", seed, body.text)
	}
	reported := reportedIn(t, source.String())
	for name, body := range bodies {
		if leaks := body.returnsOpen || body.endsOpen; reported[name] != leaks {
			t.Errorf("leaks is %t, but reported is %t, for\n%s", leaks, reported[name], body.text)
		}
	}
}

func TestASendIsReportedExactlyIfMoreAreMadeThanAreSureToBeTaken(t *testing.T) {
	t.Parallel()
	const examples = 300
	type step struct {
		text   string
		unread int
	}
	starts := rapid.SampledFrom([]step{
		{"go func() { ch <- 1 }()", 1},
		{"go func() { ch <- 1; ch <- 2 }()", 2},
		{"go func() { if toss() { ch <- 1; return }; ch <- 2 }()", 1},
		{"go func(out chan<- int) { out <- 1 }(ch)", 1},
		{"go func() { select { case ch <- 1: case <-r.Context().Done(): } }()", 0},
		{"if toss() { go func() { ch <- 1 }() } else { go func() { ch <- 2 }() }", 1},
	})
	takes := rapid.SampledFrom([]step{
		{"<-ch", -1},
		{"func() { <-ch }()", -1},
		{"select { case <-ch: case <-r.Context().Done(): }", 0},
		{"select { case <-ch: case <-r.Context().Done(): <-ch }", -1},
	})
	bodies := rapid.Custom(func(t *rapid.T) step {
		size := rapid.IntRange(0, 2).Draw(t, "size")
		body := step{fmt.Sprintf("ch := make(chan int, %d)", size), -size}
		for _, s := range append(rapid.SliceOfN(starts, 1, 3).Draw(t, "starts"), rapid.SliceOfN(takes, 0, 3).Draw(t, "takes")...) {
			body = step{body.text + "\n" + s.text, body.unread + s.unread}
		}
		return body
	})
	var source strings.Builder
	source.WriteString("package paths\nimport \"net/http\"\nvar toss func() bool\n")
	for seed := range examples {
		fmt.Fprintf(&source, "func f%d(_ http.ResponseWriter, r *http.Request) {\n%s\n}\n", seed, bodies.Example(seed).text)
	}
	reported := reportedIn(t, source.String())
	for seed := range examples {
		if body, got := bodies.Example(seed), reported[fmt.Sprint("paths.f", seed)]; got != (body.unread > 0) {
			t.Errorf("%d sends are left, but reported is %t, for\n%s", body.unread, got, body.text)
		}
	}
}

// reportedIn returns the functions of a package that have a finding.
func reportedIn(t *testing.T, source string) map[string]bool {
	t.Helper()
	dir, _ := module(t, "none")
	must(t, os.WriteFile(filepath.Join(dir, "paths.go"), []byte(source), 0o600))
	reported := map[string]bool{}
	for _, f := range run(t, vet.Options{Options: load.Options{Dir: dir}}).Findings {
		reported["paths"+path.Ext(f.Function)] = true
	}
	return reported
}
