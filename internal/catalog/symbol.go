package catalog

import (
	"net/url"
	"strings"
)

// A Symbol is a function's full name, such as "net/http.(*Transport).dialConn". It matches that
// function and its closures. One that ends in "..." matches every name that starts with the rest.
type Symbol string

// prefixMark ends a Symbol that is a prefix.
const prefixMark = "..."

// Symbols match a function if any one of them does.
type Symbols []Symbol

// Match reports whether any symbol matches function, which must have been through [Normalize].
func (s Symbols) Match(function string) bool {
	for _, symbol := range s {
		name, isPrefix := strings.CutSuffix(string(symbol), prefixMark)
		rest, ok := strings.CutPrefix(function, name)
		// Only the compiler continues a function's name with a dot or a hyphen: .func1, .gowrap1,
		// .deferwrap1, -fm and -range1.
		if ok && (isPrefix || rest == "" || rest[0] == '.' || rest[0] == '-') {
			return true
		}
	}
	return false
}

// ShortName drops a function's type parameters and all but the end of its import path. A version
// such as v2 says little by itself, so it keeps the element before it.
func ShortName(function string) string {
	elements := strings.Split(Normalize(function), "/")
	from := len(elements) - 1
	if last := elements[from]; from > 0 && len(last) > 1 && last[0] == 'v' && '0' <= last[1] && last[1] <= '9' {
		from--
	}
	return strings.Join(elements[from:], "/")
}

// Normalize returns a function's name as the catalogue writes it: with no vendor/ prefix, type
// parameters or " (inline)", and with escapes such as the %2e of "yaml%2ev3" undone.
func Normalize(function string) string {
	function = strings.TrimSuffix(function, " (inline)")
	function = strings.TrimSuffix(function, " (partial-inline)")
	function = dropTypeParameters(function)
	if i := strings.LastIndex(function, "/vendor/"); i >= 0 {
		function = function[i+len("/vendor/"):]
	}
	function = strings.TrimPrefix(function, "vendor/")
	if strings.Contains(function, "%") {
		if plain, err := url.PathUnescape(function); err == nil {
			return plain
		}
	}
	return function
}

// dropTypeParameters removes brackets, which may nest, and what is in them. A bracket that is never
// closed, as in a line that was cut short, runs to the end.
func dropTypeParameters(function string) string {
	if !strings.Contains(function, "[") {
		return function
	}
	var kept strings.Builder
	depth := 0
	for i := range len(function) {
		switch c := function[i]; {
		case c == '[':
			depth++
		case c == ']' && depth > 0:
			depth--
		case depth == 0:
			kept.WriteByte(c)
		}
	}
	return kept.String()
}
