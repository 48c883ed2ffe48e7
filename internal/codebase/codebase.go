// Package codebase tells the code that the user wrote from that of libraries, by the frames of a
// program, and finds the versions of its modules.
package codebase

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/evidence"
)

// Code knows whose code each frame of a program is, and the versions of its modules. It is not
// safe for concurrent use.
type Code struct {
	known *catalog.Catalog
	// prefixes, if the user gave any, alone decide what is theirs.
	prefixes []string
	// home is the folder of the main module, where it can be told from the main package's files.
	home string
	// root is the folder that the user's files are shown relative to.
	root string
	// versions maps module paths, and "go", to versions.
	versions map[string]string
	own      map[evidence.Frame]bool
	// versioned says that the files of fetched modules carry their versions.
	versioned bool
}

// inMovedCache is a module's folder where GOMODCACHE is set. Its path starts at the first name of a host.
var inMovedCache = regexp.MustCompile(`^(?:[A-Za-z]:)?(?:/[^/]*)*?/((?:[a-z0-9-]+\.)+[a-z]{2,}(?:/.*)?)$`)

// Versioned finds the module and version in a file name from the module cache or from -trimpath.
func Versioned(file string) (module, version string, ok bool) {
	module, rest, ok := strings.Cut(file, "@v")
	if !ok {
		return "", "", false
	}
	if _, path, cached := strings.Cut(module, "/pkg/mod/"); cached {
		module = path
	} else if m := inMovedCache.FindStringSubmatch(module); m != nil {
		module = m[1]
	}
	version, _, _ = strings.Cut(rest, "/")
	return module, "v" + version, strings.Contains(version, ".")
}

// ModuleOf returns the path of the fetched module that a frame is in, or "".
func ModuleOf(f evidence.Frame) string {
	// The module cache spells a capital letter as "!" and a small one, so the function's name has the true path.
	module, _, ok := Versioned(f.File)
	module = strings.ReplaceAll(module, "!", "")
	if start := f.Function[:min(len(module), len(f.Function))]; ok && strings.EqualFold(start, module) {
		return start
	}
	return ""
}

// dependencyRoot returns the folder of a module that was fetched, with a final slash, or "". The main
// module lies in one too after `go install module@version`, or if Bazel built it for another workspace.
func dependencyRoot(file string) string {
	if _, version, ok := Versioned(file); ok {
		folder, _, _ := strings.Cut(file, "@v")
		return folder + "@" + version + "/"
	}
	if parts := strings.SplitN(file, "/", 3); len(parts) == 3 && parts[0] == "external" {
		return "external/" + parts[1] + "/"
	}
	return ""
}

// layoutFolders are the usual folders directly under a module's root.
var layoutFolders = regexp.MustCompile(`/(cmd|internal|pkg|controllers?|apis?)(/.*)?$`)

// New surveys a program's frames. goVersion may be empty, and so may prefixes, the import paths
// that the user says are theirs.
func New(frames []evidence.Frame, goVersion string, known *catalog.Catalog, prefixes []string) *Code {
	c := &Code{known: known, prefixes: prefixes, versions: map[string]string{}, own: map[evidence.Frame]bool{}}
	if goVersion != "" {
		c.versions[catalog.Runtime] = goVersion
	}
	for _, f := range frames {
		if module, version, ok := Versioned(f.File); ok {
			c.versions[module], c.versioned = version, true
		}
		// A closure does not tell: a library's is named after the function that it was inlined into.
		if home := dependencyRoot(f.File); home != "" && PackageOf(f.Function) == "main" && Declared(f.Function) == catalog.Normalize(f.Function) {
			c.home = home
		}
	}
	var folders []string
	for _, f := range frames {
		if f.File != "" && c.Owns(f) && (len(prefixes) > 0 || !known.MayBeInTree(PackageOf(f.Function))) {
			folders = append(folders, path.Dir(f.File))
		}
	}
	if c.root = layoutFolders.ReplaceAllString(commonFolder(folders), ""); c.home != "" {
		c.root = strings.TrimSuffix(c.home, "/")
	}
	return c
}

// Versions maps module paths, and "go", to the versions seen.
func (c *Code) Versions() map[string]string { return c.versions }

// Owns reports whether a frame is code that the user wrote.
func (c *Code) Owns(f evidence.Frame) bool {
	f.Line = 0
	own, ok := c.own[f]
	if !ok {
		own = !generated(f) && c.belongs(f)
		c.own[f] = own
	}
	return own
}

func (c *Code) belongs(f evidence.Frame) bool {
	pkg := PackageOf(f.Function)
	if len(c.prefixes) > 0 {
		return slices.ContainsFunc(c.prefixes, func(prefix string) bool {
			return pkg == strings.TrimSuffix(prefix, "/") || strings.HasPrefix(pkg, strings.TrimSuffix(prefix, "/")+"/")
		})
	}
	switch {
	case c.home != "" && f.File != "":
		return strings.HasPrefix(f.File, c.home)
	case pkg == "" || strings.Contains(f.Function, "vendor/") || dependencyFile(f.File):
		return false
	case standardFile(f.File, c.known) && pkg != "main":
		return false
	}
	if c.versioned && f.File != "" && c.known.MayBeInTree(pkg) {
		return true
	}
	return pkg == "main" || !c.known.IsStandard(pkg) && !c.known.IsLibrary(pkg)
}

// dependencyFile reports whether a file lies where Go or Bazel keep other people's modules.
func dependencyFile(file string) bool {
	_, _, cached := Versioned(file)
	return cached || strings.Contains("/"+file, "/vendor/") || strings.HasPrefix(file, "external/")
}

// standardFile catches library code that was inlined under the name of the user's function.
func standardFile(file string, known *catalog.Catalog) bool {
	_, rest, found := strings.Cut(file, "/go/src/")
	if !found {
		rest = file
	}
	folder := path.Dir(rest)
	return !strings.HasPrefix(folder, "internal") && !strings.HasPrefix(folder, "cmd") && known.IsStandard(folder)
}

// generated reports whether a frame is generated code, which is never the place to make a change.
func generated(f evidence.Frame) bool {
	name := path.Base(f.File)
	return strings.HasPrefix(name, "zz_generated") || strings.HasSuffix(name, ".pb.go") || f.File == "<autogenerated>"
}

// Relative returns a frame with its file relative to the module's root.
func (c *Code) Relative(f evidence.Frame) evidence.Frame {
	if c.root != "" && c.root != "/" {
		f.File = strings.TrimPrefix(f.File, c.root+"/")
	}
	return f
}

func commonFolder(folders []string) string {
	if len(folders) == 0 {
		return ""
	}
	common := folders[0]
	for _, folder := range folders[1:] {
		for !strings.HasPrefix(folder+"/", common+"/") {
			parent := path.Dir(common)
			if parent == common || parent == "." {
				return ""
			}
			common = parent
		}
	}
	return common
}

// PackageOf returns the import path in a function's name, or "" if it has none.
func PackageOf(function string) string {
	name := catalog.Normalize(function)
	start := strings.LastIndex(name, "/") + 1
	dot := strings.Index(name[start:], ".")
	if dot < 0 {
		return ""
	}
	// On gopkg.in, a path ends in a version after a dot, as gopkg.in/yaml.v3 does.
	if strings.HasPrefix(name, "gopkg.in/") {
		return name[:start+dot] + strings.TrimSuffix(pathVersion.FindString(name[start+dot:]), ".")
	}
	return name[:start+dot]
}

var pathVersion = regexp.MustCompile(`^\.v\d+\.`)

// closureSuffix is what the compiler adds to a function's name to name a closure in it.
var closureSuffix = regexp.MustCompile(`(\.(func|gowrap|deferwrap)\d+(\.\d+)*|-fm|-range\d+)+$`)

// Declared returns the declared function that holds a function, which may be a closure.
func Declared(function string) string {
	name := catalog.Normalize(function)
	start := strings.LastIndex(name, "/") + 1
	if end := closureSuffix.FindStringIndex(name[start:]); end != nil {
		return name[:start+end[0]]
	}
	return name
}
