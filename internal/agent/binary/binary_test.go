package binary

import (
	"bytes"
	"debug/elf"
	"testing"
)

func TestTheAgentBuildsFromWhatCaulkCarriesAndIsSmallAndStatic(t *testing.T) {
	if testing.Short() {
		t.Skip("this compiles the standard library")
	}
	data, err := Get(t.Context(), "amd64", func() {})
	if err != nil {
		t.Fatalf("%v\nIf a package is missing, add it to source.go in the module's root.", err)
	}
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil || file.Machine != elf.EM_X86_64 || file.Section(".interp") != nil || len(data) > 8<<20 {
		t.Errorf("the agent has %d bytes, and is %+v (%v)", len(data), file, err)
	}
}
