package vet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/tools/go/ssa"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/vet/check"
	"github.com/caulk-dev/caulk/internal/vet/code"
	"github.com/caulk-dev/caulk/internal/vet/repeat"
)

// ConfigName is the file that is read, if it is beside go.mod and no other is named.
const ConfigName = ".caulk-vet.yaml"

// maxFileSize is far more than a baseline of 10,000 findings takes.
const maxFileSize = 16 << 20

// off is the severity of a kind that is not reported.
const off Severity = "off"

// A config is what a team says about its own code.
type config struct {
	// EntryPoints are functions that run again and again, and Registries are those that call back what
	// they are given.
	EntryPoints catalog.Symbols           `yaml:"entry_points"`
	Registries  catalog.Symbols           `yaml:"registries"`
	Resources   []resource                `yaml:"resources"`
	Severity    map[catalog.Kind]Severity `yaml:"severity"`

	path string
}

type resource struct {
	What    string          `yaml:"what"`
	Calls   catalog.Symbols `yaml:"calls"`
	Release []string        `yaml:"release"`
	Fix     string          `yaml:"fix"`
}

// readConfig reads the file that is named, or else that of the module around dir, if it has one.
func readConfig(path, dir string, known *catalog.Catalog) (*config, error) {
	c := &config{path: path}
	if path == "" {
		c.path = filepath.Join(moduleRoot(dir), ConfigName)
	}
	err := readYAML(c.path, c)
	if path == "" && errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err == nil {
		err = c.validate(known)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the config %s: %w", c.path, err)
	}
	return c, nil
}

// moduleRoot returns the nearest folder with a go.mod, or dir if there is none.
func moduleRoot(dir string) string {
	at, _ := filepath.Abs(dir) // With no current folder, loading the packages fails and says so.
	for ; at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, err := os.Stat(filepath.Join(at, "go.mod")); err == nil {
			return at
		}
	}
	return dir
}

// readYAML reads a file of one document, or none, and refuses fields that into does not have.
func readYAML[T config | baseline](path string, into *T) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return errors.Unwrap(err)
	}
	if len(text) > maxFileSize {
		return fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return errors.New(strings.Join(strings.Fields(err.Error()), " "))
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return errors.New("it has more than one YAML document")
	}
	return nil
}

func (c *config) validate(known *catalog.Catalog) error {
	kinds := check.Kinds(known)
	for _, kind := range slices.Sorted(maps.Keys(c.Severity)) {
		if !slices.Contains(kinds, kind) {
			return fmt.Errorf("severity: caulk vet reports no kind %q. It has %v", kind, kinds)
		}
		if severity := c.Severity[kind]; !slices.Contains([]Severity{Error, Warning, off}, severity) {
			return fmt.Errorf("severity: %s is %q. Use error, warning or off", kind, severity)
		}
	}
	for i, r := range c.Resources {
		if r.What == "" || len(r.Calls) == 0 || len(r.Release) == 0 {
			return fmt.Errorf("resource %d needs what, calls and release", i+1)
		}
		if j := slices.IndexFunc(r.Release, func(name string) bool { return !token.IsIdentifier(name) }); j >= 0 {
			return fmt.Errorf("resource %d: release has %q. Give the bare name of a method or function, such as Close", i+1, r.Release[j])
		}
	}
	for _, symbol := range c.symbols() {
		if name := string(symbol); strings.Trim(name, ".") == "" || !strings.Contains(name[strings.LastIndexByte(name, '/')+1:], ".") {
			return fmt.Errorf("%q names no function. Write it as example.com/app/jobs.Run or example.com/app/jobs.(*Runner).Run", name)
		}
	}
	return nil
}

func (c *config) symbols() catalog.Symbols {
	symbols := slices.Concat(c.EntryPoints, c.Registries)
	for _, r := range c.Resources {
		symbols = append(symbols, r.Calls...)
	}
	return symbols
}

func (c *config) additions() check.Additions {
	own := check.Additions{Entries: []*repeat.Entry{
		{What: "is an entry point in " + filepath.Base(c.path), Functions: c.EntryPoints},
		{What: "is given to a registry in " + filepath.Base(c.path), RegisteredWith: c.Registries},
	}}
	for _, r := range c.Resources {
		own.Resources = append(own.Resources, catalog.Resource{
			What: r.What, Check: catalog.CheckRelease, Calls: r.Calls, Release: r.Release, Tentative: true,
			Fix: cmp.Or(r.Fix, "Make one and share it, or call "+r.Release[0]+" on every path."),
		})
	}
	return own
}

// unmatched warns of each name that the code neither declares nor calls, since it may be mistyped.
func (c *config) unmatched(p *code.Program) []string {
	symbols := c.symbols()
	if len(symbols) == 0 {
		return nil
	}
	names := map[string]bool{}
	for _, fn := range p.Functions {
		names[code.FunctionName(fn)] = true
	}
	for instr := range p.Instructions() {
		if call, ok := instr.(ssa.CallInstruction); ok {
			names[code.Symbol(call.Common())] = true
		}
	}
	all := slices.Collect(maps.Keys(names))
	var warnings []string
	for _, symbol := range symbols {
		if !slices.ContainsFunc(all, catalog.Symbols{symbol}.Match) {
			warnings = append(warnings, fmt.Sprintf("%s: %s matches nothing in the packages that were analysed", c.path, symbol))
		}
	}
	return warnings
}
