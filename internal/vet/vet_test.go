package vet_test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/report"
	"github.com/caulk-dev/caulk/internal/vet"
	"github.com/caulk-dev/caulk/internal/vet/load"
)

// module writes the stand-in libraries and the archives that match into a new folder. It returns the
// folder and the files of those archives.
func module(t *testing.T, pattern string) (dir string, fixtures []txtar.File) {
	t.Helper()
	names, err := filepath.Glob("testdata/checks/" + pattern + ".txtar")
	must(t, err)
	dir, err = filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for i, name := range append([]string{"testdata/libraries.txtar"}, names...) {
		archive, err := txtar.ParseFile(name)
		must(t, err)
		files, err := txtar.FS(archive)
		must(t, err)
		must(t, os.CopyFS(dir, files))
		if i > 0 {
			fixtures = append(fixtures, archive.Files...)
		}
	}
	return dir, fixtures
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, options vet.Options) *vet.Result {
	t.Helper()
	known, err := catalog.Load()
	must(t, err)
	if options.Patterns == nil {
		options.Patterns = []string{"./..."}
	}
	result, err := vet.Run(t.Context(), known, options)
	must(t, err)
	if len(result.Skipped) > 0 {
		t.Fatalf("skipped: %v", result.Skipped)
	}
	return result
}

// describe is what the expectations match: the severity, the message and the chain.
func describe(f vet.Finding) string {
	text := fmt.Sprintf("%s: %s; %s %s", f.Severity, f.Message, path.Base(f.Chain[0].Function), f.Repeats)
	for _, step := range f.Chain[1:] {
		text += " → " + path.Base(step.Function)
	}
	return text
}

// A line that should have a finding ends in: // want "REGEXP". It must be an error unless the
// expression starts with "warning".
func TestFindingsAreExactlyThoseThatTheFixturesWant(t *testing.T) {
	t.Parallel()
	dir, fixtures := module(t, "*")
	got := map[string]string{}
	for _, f := range run(t, vet.Options{Options: load.Options{Dir: dir}}).Findings {
		file, err := filepath.Rel(dir, f.File)
		must(t, err)
		line := fmt.Sprintf("%s:%d", filepath.ToSlash(file), f.Line)
		if got[line] != "" {
			t.Errorf("%s: two findings", line)
		}
		got[line] = describe(f)
	}
	for _, file := range fixtures {
		for i, text := range strings.Split(string(file.Data), "\n") {
			line := fmt.Sprintf("%s:%d", file.Name, i+1)
			_, want, wanted := strings.Cut(strings.TrimSuffix(text, `"`), `// want "`)
			switch {
			case !wanted && got[line] != "":
				t.Errorf("%s: unwanted %s", line, got[line])
			case wanted && (!regexp.MustCompile(want).MatchString(got[line]) ||
				strings.HasPrefix(want, "warning") != strings.HasPrefix(got[line], "warning")):
				t.Errorf("%s: got %q, want %q", line, got[line], want)
			}
		}
	}
}

func TestFlagsBringInTheFilesThatAreLeftOut(t *testing.T) {
	t.Parallel()
	dir, _ := module(t, "silence")
	result := run(t, vet.Options{Options: load.Options{Dir: dir, Tags: "extra", Tests: true}, Generated: true})
	var files []string
	for _, f := range result.Findings {
		files = append(files, filepath.Base(f.File))
	}
	if want := []string{"comments.go", "comments.go", "generated.go", "silence_test.go", "tagged.go"}; !slices.Equal(files, want) {
		t.Errorf("findings in %v, want %v", files, want)
	}
	if result.Ignored != 2 || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "without a reason") {
		t.Errorf("ignored %d with warnings %q, want 2 and one about the missing reason", result.Ignored, result.Warnings)
	}
}

func TestCallsAreFollowedIntoPackagesThatWereNotNamed(t *testing.T) {
	t.Parallel()
	dir, _ := module(t, "repeats")
	result := run(t, vet.Options{Options: load.Options{Dir: dir, Patterns: []string{"./repeats"}}})
	if !slices.ContainsFunc(result.Findings, func(f vet.Finding) bool { return f.Function == "example.com/app/repeats/other.Hook" }) {
		t.Error("the leak in the imported package was not found")
	}
}

func TestADialerIsOnlyAWarningWhereClientGoEvicts(t *testing.T) {
	t.Parallel()
	dir, _ := module(t, "clients")
	goMod, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte(strings.ReplaceAll(string(goMod), "v0.34.2", "v0.36.1")), 0o600))
	result := run(t, vet.Options{Options: load.Options{Dir: dir}})
	first := result.Findings[0]
	if result.Count(vet.Error) > 0 || !strings.Contains(first.Message, "Dial set") || !strings.Contains(first.Message, "v0.36.1 frees") {
		t.Errorf("got %d errors, and first %s", result.Count(vet.Error), describe(first))
	}
}

func TestSARIFCountsColumnsInCharacters(t *testing.T) {
	t.Parallel()
	dir, _ := module(t, "none")
	must(t, os.WriteFile(filepath.Join(dir, "wide.go"), []byte(`package wide
import ("net/http"; "google.golang.org/grpc")
func serve(http.ResponseWriter, *http.Request) {
/*日本*/ grpc.NewClient("")
}
`), 0o600))
	result := run(t, vet.Options{Options: load.Options{Dir: dir}})
	known, err := catalog.Load()
	must(t, err)
	var sarif strings.Builder
	must(t, report.SARIF(&sarif, result, known))
	for _, want := range []string{`"columnKind": "unicodeCodePoints"`, `"startColumn": 8`} {
		if !strings.Contains(sarif.String(), want) {
			t.Errorf("no %s in\n%s", want, &sarif)
		}
	}
	if got := result.Findings[0].Column; got != 12 {
		t.Errorf("column %d, want 12: the other formats count bytes, as the compiler does", got)
	}
}

func TestAFixSaysWhenTheModuleIsTooOldForTheKit(t *testing.T) {
	t.Parallel()
	dir, _ := module(t, "clients")
	if fix := run(t, vet.Options{Options: load.Options{Dir: dir}}).Findings[0].Fix; strings.Contains(fix, "too old") {
		t.Errorf("with client-go v0.34.2, the fix is %q", fix)
	}
	goMod, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte(strings.ReplaceAll(string(goMod), "v0.34.2", "v0.26.2")), 0o600))
	fix := run(t, vet.Options{Options: load.Options{Dir: dir}}).Findings[0].Fix
	if want := "too old for kit/clientpool, which needs client-go v0.31.0 (go.mod has v0.26.2): upgrade"; !strings.Contains(fix, want) {
		t.Errorf("got %q, want %q in it", fix, want)
	}
}
