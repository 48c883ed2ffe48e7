package catalog

import (
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"
)

func mustLoad(tb testing.TB) *Catalog {
	tb.Helper()
	c, err := Load()
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

func mustLookup(t *testing.T, kind Kind) *Entry {
	t.Helper()
	entry, ok := mustLoad(t).Lookup(kind)
	if !ok {
		t.Fatalf("no entry for %s", kind)
	}
	return entry
}

func TestKindsThatTheEngineNamesHaveEntries(t *testing.T) {
	for _, kind := range []Kind{StuckGoroutine, UnboundedGrowth, MetricCardinality, MemoryLimit, Spike, BoundedCache, LargeSites, Zombies} {
		if got := mustLookup(t, kind).Kind; got != kind {
			t.Errorf("Lookup(%s) gave %s", kind, got)
		}
	}
	if _, ok := mustLoad(t).Lookup("gremlins"); ok {
		t.Error("Lookup found a kind that does not exist")
	}
}

func TestKindsOutsideTheHeapSayWhetherTheyCanKill(t *testing.T) {
	for _, kind := range []Kind{KernelSlab, PageCache, HugePages, RuntimeRetained, Native, Tmpfs, GoroutineStacks, Sockets} {
		e := mustLookup(t, kind)
		if e.Class != OutsideHeap || !strings.Contains(strings.Join(strings.Fields(e.Explanation), " "), "cause a kill") {
			t.Errorf("%s has class %s and the explanation %q", kind, e.Class, e.Explanation)
		}
	}
}

func TestEntriesAreBriefAndShowTheirFix(t *testing.T) {
	for _, e := range mustLoad(t).Entries() {
		if e.Example == "" {
			t.Errorf("%s has no example", e.Kind)
		}
		if heading := "Cause  " + e.Title + " (" + string(e.Kind) + ")"; len([]rune(heading)) > 100 {
			t.Errorf("%q does not fit on a line", heading)
		}
		fixes := []string{e.Fix}
		for _, advice := range e.Versions {
			fixes = append(fixes, advice.Fix)
		}
		for _, fix := range fixes {
			if strings.Count(fix, ". ") > 1 {
				t.Errorf("%s: the fix has more than two sentences: %s", e.Kind, fix)
			}
		}
	}
}

func TestBrokenDataIsRefusedWithItsFileAndFault(t *testing.T) {
	const sound = "kind: a\nclass: leak\ntitle: T\nexplanation: E\nfix: F\n"
	const sized = sound + "counts_from: {mib: 1}\n"
	for name, c := range map[string]struct{ text, want string }{
		"unknown field":    {sound + "titel: T", "titel"},
		"two documents":    {sound + "---\n" + sound, "more than one"},
		"wrong name":       {strings.Replace(sound, "kind: a", "kind: z", 1), "name of the file"},
		"unknown class":    {strings.Replace(sound, "leak", "drip", 1), "drip"},
		"no fix":           {strings.Replace(sound, "fix: F\n", "", 1), "required"},
		"long title":       {strings.Replace(sound, "title: T", `title: "T\nU"`, 1), "one line"},
		"next, no why":     {sound + "next: {command: ls}", "both"},
		"bare pipe":        {sound + "next: {why: W, command: ls | head}", "single command"},
		"bare pattern":     {sound + "next: {why: W, command: ls /proc/*}", "single command"},
		"open quote":       {sound + "next: {why: W, command: sh -c 'ls}", "single command"},
		"negative size":    {sound + "counts_from: {mib: -1}", "negative"},
		"heap, no size":    {sound + "signs: {heap: [a.B]}", "counts_from.mib"},
		"stack, no count":  {sized + "signs: {goroutine: [a.B]}", "counts_from.goroutines"},
		"matches anything": {sized + "signs: {heap: ['...']}", "empty"},
		"generic symbol":   {sized + "signs: {heap: ['a.B[T]']}", "never match"},
		"bare package":     {sized + "signs: {related: [k8s.io/api]}", "names no function"},
		"unknown include":  {sound + "includes: [z]", `"z"`},
		"cycle":            {sound + "includes: [b]", "cycle"},
		"no module":        {sound + "versions: [{note: N}]", "module"},
		"silent advice":    {sound + "versions: [{module: m}]", "note or a fix"},
		"bad version":      {sound + "versions: [{module: go, from: v1.23, note: N}]", "v1.23"},
		"empty range":      {sound + "versions: [{module: m, from: v2.0.0, before: v1.0.0, note: N}]", "no version"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := load(fstest.MapFS{
				"data/a.yaml": {Data: []byte(c.text)},
				"data/b.yaml": {Data: []byte(strings.Replace(sound, "kind: a", "kind: b", 1) + "includes: [a]")},
				librariesFile: {Data: []byte("standard: [fmt]")},
			})
			if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "data/a.yaml") {
				t.Errorf("got %v, want an error that names data/a.yaml and %q", err, c.want)
			}
		})
	}
}

func TestEveryPackageOfThisGoIsStandard(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "std").Output()
	if err != nil {
		t.Fatal(err)
	}
	c := mustLoad(t)
	for pkg := range strings.FieldsSeq(string(out)) {
		if !c.IsStandard(pkg) || !c.IsLibrary(pkg) {
			t.Errorf("%s is missing from %s", pkg, librariesFile)
		}
	}
}

func TestApplicationsAreNotTakenForLibraries(t *testing.T) {
	c := mustLoad(t)
	for pkg, want := range map[string]bool{
		"k8s.io/client-go/tools/cache":                   true,
		"k8s.io/klog/v2":                                 true,
		"sigs.k8s.io/controller-runtime/pkg/client":      true,
		"go.opentelemetry.io/otel/sdk/trace":             true,
		"google.golang.org/grpc":                         true,
		"gopkg.in/yaml.v3":                               true,
		"github.com/caulk-dev/caulk/kit/clientpool":      true,
		"github.com/caulk-dev/caulk/lab":                 false,
		"k8s.io/kubernetes/pkg/controller":               false,
		"k8s.io/client-go-extras":                        false,
		"sigs.k8s.io/cluster-api-provider-azure/azure":   false,
		"github.com/fluxcd/source-controller/internal/x": false,
		"github.com/prometheus/prometheus/tsdb":          false,
		"operator/internal/remote":                       false,
		"network-operator":                               false,
		"main":                                           false,
		"":                                               false,
	} {
		if got := c.IsLibrary(pkg); got != want {
			t.Errorf("IsLibrary(%q) = %v, want %v", pkg, got, want)
		}
		if c.IsStandard(pkg) {
			t.Errorf("IsStandard(%q) = true", pkg)
		}
	}
}
