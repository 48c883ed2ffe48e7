//go:build go1.24

package main

import (
	"fmt"
	"runtime"
	"weak"
)

var (
	cleaned   *link
	strong    []*record
	weaklings []weak.Pointer[record]
)

//go:noinline
func shapeCleanup() {
	cleaned = &link{}
	runtime.AddCleanup(cleaned, func(all []*record) { fmt.Println(len(all)) }, records(9_500))
}

// shapeWeak's records stay the strong slice's alone, though weak pointers lead to them too.
//
//go:noinline
func shapeWeak() { strong = records(10_500) }

// measureNewer has the shapes that need Go 1.24.
func measureNewer() {
	measure("Cleanup", shapeCleanup)
	measure("Weak", shapeWeak)
	for _, r := range strong[:2_000] {
		weaklings = append(weaklings, weak.Make(r))
	}
}

func newerVariables() []any { return []any{cleaned, weaklings} }
