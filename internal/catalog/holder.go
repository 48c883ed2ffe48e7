package catalog

import (
	"errors"
	"go/token"
	"strings"
)

// A TypeName is a named type as reflect prints it, such as "transport.tlsCacheKey": the package's
// name and not its path, which a binary does not keep for the parts of a map or a slice type. One that
// starts with a dot is a field.
type TypeName string

// TypeNames match a step of a holder's path if any one of them does.
type TypeNames []TypeName

// Match reports whether a step, such as ".items map[a.key]*b.value", mentions one of the types.
func (names TypeNames) Match(step string) bool {
	for _, word := range strings.FieldsFunc(step, func(r rune) bool { return strings.ContainsRune(" *[](){},;", r) }) {
		for _, name := range names {
			if word == string(name) || name[0] == '.' && strings.Contains(word+".", string(name)+".") && word[0] == '.' {
				return true
			}
		}
	}
	return false
}

func (n TypeName) validate() error {
	pkg, name, _ := strings.Cut(string(n), ".")
	if pkg != "" && !token.IsIdentifier(pkg) || !token.IsIdentifier(name) {
		return errors.New("could never match: write package.Type or .field, with no folders, stars or type parameters")
	}
	return nil
}
