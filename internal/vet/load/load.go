// Package load turns package patterns into SSA. Only the user's own modules are read from source;
// libraries come from the compiler's export data, and have no function bodies.
package load

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"
)

// Options say what to load.
type Options struct {
	// Dir is where the go command runs. Empty means the current folder.
	Dir string
	// Patterns are the go command's.
	Patterns []string
	// Tags are build tags, separated by commas.
	Tags string
	// Tests adds test files.
	Tests bool
}

// Source is the loaded code.
type Source struct {
	SSA *ssa.Program
	// Packages are those that were named, and those of the same modules that they import.
	Packages []*ssa.Package
	// Files holds their syntax, by file name.
	Files map[string]File
	// Versions gives each dependency's version, after replacements, by module path.
	Versions map[string]string
	// Go is the version in the module's go line, such as "1.22.0", or "".
	Go      string
	Skipped []Skipped
}

// A File is one file of the user's.
type File struct {
	Syntax    *ast.File
	Generated bool
}

// Skipped is a package that could not be analysed.
type Skipped struct {
	Package string `json:"package"`
	Reason  string `json:"reason"`
}

const (
	listMode = packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule
	// Without NeedDeps, only the packages that are asked for are parsed.
	sourceMode = packages.NeedName | packages.NeedFiles | packages.NeedCompiledGoFiles | packages.NeedImports |
		packages.NeedTypes | packages.NeedTypesSizes | packages.NeedSyntax | packages.NeedTypesInfo
)

// Load loads the packages that the patterns match.
func Load(ctx context.Context, options Options) (*Source, error) {
	if err := checkModule(ctx, options.Dir); err != nil {
		return nil, err
	}
	named, err := options.load(ctx, listMode, options.Patterns)
	if err != nil {
		return nil, err
	}
	if err := checkMatched(named, options.Patterns); err != nil {
		return nil, err
	}

	source := &Source{Files: map[string]File{}, Versions: map[string]string{}}
	isNamed := map[string]bool{}
	for _, pkg := range named {
		isNamed[pkg.ID] = true
		if pkg.Module != nil {
			source.Go = pkg.Module.GoVersion
		}
	}
	patterns := slices.Clone(options.Patterns)
	// The go command takes either files or packages.
	areFiles := slices.ContainsFunc(patterns, func(p string) bool { return strings.HasSuffix(p, ".go") })
	for pkg := range packages.Postorder(named) {
		switch module := pkg.Module; {
		case module == nil:
		case module.Main && !isNamed[pkg.ID] && !areFiles:
			patterns = append(patterns, pkg.PkgPath)
		case module.Replace != nil && module.Replace.Version != "":
			source.Versions[module.Path] = module.Replace.Version
		default:
			source.Versions[module.Path] = module.Version
		}
	}
	loaded, err := options.load(ctx, sourceMode, patterns)
	if err != nil {
		return nil, err
	}
	source.build(loaded)
	return source, nil
}

func (o Options) load(ctx context.Context, mode packages.LoadMode, patterns []string) ([]*packages.Package, error) {
	config := &packages.Config{Context: ctx, Dir: o.Dir, Mode: mode, Tests: o.Tests}
	if o.Tags != "" {
		config.BuildFlags = []string{"-tags=" + o.Tags}
	}
	loaded, err := packages.Load(config, patterns...)
	if ctx.Err() != nil {
		return nil, errors.New("interrupted while loading packages")
	}
	if err != nil {
		_, detail, _ := strings.Cut(err.Error(), "stderr: ")
		if detail == "" {
			detail = err.Error()
		}
		return nil, fmt.Errorf("cannot load the packages: %s\nMake go build work here first", strings.TrimSpace(detail))
	}
	return loaded, nil
}

func checkModule(ctx context.Context, dir string) error {
	cmd := exec.CommandContext(ctx, "go", "env", "GOMOD", "GOWORK")
	cmd.Dir = dir
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("caulk vet needs the go command, which is not on PATH. Install Go from https://go.dev/dl")
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return fmt.Errorf("go env failed: %s\nMake go build work here first", strings.TrimSpace(string(exit.Stderr)))
	}
	if err != nil {
		return fmt.Errorf("cannot run the go command: %w", err)
	}
	for file := range strings.Lines(string(out)) {
		if !slices.Contains([]string{"", "off", os.DevNull}, strings.TrimSpace(file)) {
			return nil
		}
	}
	where, _ := filepath.Abs(dir) // If there were no current folder, go env would have failed.
	return fmt.Errorf("no Go module in %s or above it. Run caulk vet in the folder that holds go.mod, or name that with -C", where)
}

// checkMatched fails if there is no code at all. The go command lists a pattern that leads nowhere
// as a package with an error and no files.
func checkMatched(named []*packages.Package, patterns []string) error {
	why := ""
	for _, pkg := range named {
		if len(pkg.GoFiles) > 0 {
			return nil
		}
		if len(pkg.Errors) > 0 {
			why = ": " + pkg.Errors[0].Msg
		}
	}
	return fmt.Errorf("no Go package matches %s%s. Check the pattern and --tags; ./... means this folder and all below it",
		strings.Join(patterns, " "), why)
}

func (s *Source) build(loaded []*packages.Package) {
	s.SSA = ssa.NewProgram(loaded[0].Fset, ssa.InstantiateGenerics)
	skipped := map[string]string{}
	for _, pkg := range loaded {
		if pkg.IllTyped || len(pkg.Errors) > 0 {
			skipped[pkg.PkgPath] = fault(pkg)
			continue
		}
		s.Packages = append(s.Packages, s.SSA.CreatePackage(pkg.Types, pkg.Syntax, pkg.TypesInfo, true))
		for _, file := range pkg.Syntax {
			name := pkg.Fset.Position(file.Package).Filename
			// cgo rewrites a file, marks it as generated, and leads back to the original with //line.
			rewritten := name != pkg.Fset.File(file.Package).Name() && slices.Contains(pkg.GoFiles, name)
			s.Files[name] = File{Syntax: file, Generated: ast.IsGenerated(file) && !rewritten}
		}
	}
	for pkg := range packages.Postorder(loaded) {
		if pkg.Types != nil && s.SSA.Package(pkg.Types) == nil {
			s.SSA.CreatePackage(pkg.Types, nil, nil, true)
		}
	}
	s.SSA.Build()
	for _, path := range slices.Sorted(maps.Keys(skipped)) {
		s.Skipped = append(s.Skipped, Skipped{Package: path, Reason: skipped[path]})
	}
}

// fault gives the first thing that is wrong with a package, or with what it imports.
func fault(pkg *packages.Package) string {
	for _, path := range slices.Sorted(maps.Keys(pkg.Imports)) {
		imported := pkg.Imports[path]
		if len(imported.Errors) > 0 && len(imported.Syntax) == 0 {
			return "it imports " + path + ": " + fault(imported)
		}
		if imported.IllTyped && len(pkg.Errors) == 0 {
			return "it imports " + path + ", which does not compile"
		}
	}
	// The type checker's errors have positions; the compiler's repeat them in several lines.
	if i := slices.IndexFunc(pkg.Errors, func(e packages.Error) bool { return e.Pos != "" }); i >= 0 {
		return strings.Join(strings.Fields(pkg.Errors[i].Error()), " ")
	}
	if len(pkg.Errors) > 0 {
		return strings.Join(strings.Fields(pkg.Errors[0].Msg), " ")
	}
	return "it does not compile"
}
