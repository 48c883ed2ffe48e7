package leaktest

import (
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
)

// byFunction sums sites by their [owner], which stands in the place of each sum's site. The largest
// comes first.
func byFunction(leaks []Leak) []Leak {
	var sums []Leak
	for _, leak := range leaks {
		name := owner(leak.Site)
		i := slices.IndexFunc(sums, func(sum Leak) bool { return sum.Site == name })
		if i < 0 {
			i, sums = len(sums), append(sums, Leak{Kind: leak.Kind, Site: name})
		}
		sums[i].PerCall += leak.PerCall
	}
	slices.SortStableFunc(sums, largestFirst)
	return sums
}

// owner names the innermost function of a stack that is in no library. If all are, as on a library's
// own goroutine, it names the package of the outermost.
func owner(stack string) string {
	function := ""
	for _, line := range strings.Split(stack, "\n") {
		file, isFile := strings.CutPrefix(line, "\t")
		if isFile && !isLibrary(file) {
			return function
		}
		if !isFile {
			function = strings.TrimPrefix(line, "created by ")
			if arguments := strings.LastIndexByte(function, '('); arguments > 0 && strings.HasSuffix(function, ")") {
				function = function[:arguments]
			}
		}
	}
	folder, rest := path.Split(function)
	name, _, _ := strings.Cut(rest, ".")
	return "(none in the stack, which starts in " + folder + name + ")"
}

// isLibrary reports whether a source file is Go's own, or in the module cache or a vendor folder.
func isLibrary(file string) bool {
	if strings.Contains(file, "@v") || strings.Contains(file, "/vendor/") {
		return true
	}
	known := reflect.ValueOf(strings.Repeat).Pointer()
	standard, _ := runtime.FuncForPC(known).FileLine(known)
	if root := path.Dir(path.Dir(standard)); root != "." {
		return strings.HasPrefix(file, root+"/")
	}
	// With -trimpath, a file's name starts with its import path.
	first, _, _ := strings.Cut(file, "/")
	return !strings.Contains(first, ".")
}
