package catalog

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
)

const librariesFile = "libraries.yaml"

// libraryLists is the form of librariesFile.
type libraryLists struct {
	Standard       []string         `yaml:"standard"`
	Public         []string         `yaml:"public"`
	InTree         []string         `yaml:"in_tree"`
	Dispatchers    []*regexp.Regexp `yaml:"dispatchers"`
	RuntimeMetrics []*regexp.Regexp `yaml:"runtime_metrics"`
	Observers      Symbols          `yaml:"observers"`
}

// libraries holds the import paths under which code is not the user's.
type libraries struct {
	standard, public, inTree    map[string]bool
	dispatchers, runtimeMetrics []*regexp.Regexp
	observers                   Symbols
}

func loadLibraries(files fs.FS) (libraries, error) {
	lists, err := decode[libraryLists](files, librariesFile)
	if err != nil {
		return libraries{}, err
	}
	standard, err := pathSet(lists.Standard)
	if err != nil {
		return libraries{}, err
	}
	public, err := pathSet(lists.Public)
	if err != nil {
		return libraries{}, err
	}
	inTree, err := pathSet(lists.InTree)
	return libraries{standard, public, inTree, lists.Dispatchers, lists.RuntimeMetrics, lists.Observers}, err
}

func pathSet(paths []string) (map[string]bool, error) {
	set := make(map[string]bool, len(paths))
	for _, path := range paths {
		if !fs.ValidPath(path) || set[path] {
			return nil, fmt.Errorf("%q is not an import path, or is listed twice", path)
		}
		set[path] = true
	}
	return set, nil
}

// IsStandard reports whether a package is in the standard library. It goes by the library's
// top-level folders, since a user's module need not have a dot in its name.
func (c *Catalog) IsStandard(importPath string) bool {
	top, _, _ := strings.Cut(importPath, "/")
	return c.libraries.standard[top]
}

// IsLibrary reports whether a package is in the standard library or in a well-known public library.
// False does not make it the user's: most libraries are not listed.
func (c *Catalog) IsLibrary(importPath string) bool {
	return c.IsStandard(importPath) || covers(c.libraries.public, importPath)
}

// MayBeInTree reports whether a package is in a library that is also the body of programs which are
// built in its own repository.
func (c *Catalog) MayBeInTree(importPath string) bool { return covers(c.libraries.inTree, importPath) }

func covers(paths map[string]bool, importPath string) bool {
	for !paths[importPath] {
		slash := strings.LastIndexByte(importPath, '/')
		if slash < 0 {
			return false
		}
		importPath = importPath[:slash]
	}
	return true
}
