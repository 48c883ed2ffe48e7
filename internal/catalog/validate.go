package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// validate checks what can be checked of an entry without the others.
func (e *Entry) validate() error {
	switch {
	case !slices.Contains(Classes(), e.Class):
		return fmt.Errorf("class %q is not one of %v", e.Class, Classes())
	case e.Title == "" || e.Explanation == "" || e.Fix == "":
		return errors.New("title, explanation and fix are all required")
	case strings.Contains(e.Title+e.Fix, "\n"):
		return errors.New("title and fix must be one line each")
	case (e.Next.Why == "") != (e.Next.Command == ""):
		return errors.New("next needs both why and command")
	case strings.Contains(e.Next.Why+e.Next.Command, "\n"):
		return errors.New("next.why and next.command must be one line each")
	case !isSingleCommand(e.Next.Command):
		return errors.New("next.command must be a single command: wrap it in sh -c '...'")
	case e.CountsFrom.MiB < 0 || e.CountsFrom.Goroutines < 0 || e.IdleTimeout < 0:
		return errors.New("counts_from and idle_timeout must not be negative")
	case len(e.Signs.Heap)+len(e.Signs.Row) > 0 && e.CountsFrom.MiB == 0:
		return errors.New("heap and row signs need counts_from.mib")
	case len(e.Signs.Holder) > 0 && e.CountsFrom.MiB == 0:
		return errors.New("holder signs need counts_from.mib")
	case len(e.Signs.Goroutine) > 0 && e.CountsFrom.Goroutines == 0:
		return errors.New("goroutine signs need counts_from.goroutines")
	}
	s := e.Signs
	for _, symbol := range slices.Concat(s.Heap, s.Goroutine, s.Acquire, s.Related, s.Row, s.Together, s.Decoding, s.Metadata, s.ManagedFields, s.Stream, s.Unary, s.Consumer) {
		if err := symbol.validate(); err != nil {
			return fmt.Errorf("symbol %q %w", symbol, err)
		}
	}
	for _, name := range s.Holder {
		if err := name.validate(); err != nil {
			return fmt.Errorf("holder %q %w", name, err)
		}
	}
	for i, resource := range s.Source {
		if err := resource.validate(); err != nil {
			return fmt.Errorf("signs.source[%d]: %w", i, err)
		}
	}
	for i, advice := range e.Versions {
		if err := advice.validate(); err != nil {
			return fmt.Errorf("versions[%d]: %w", i, err)
		}
	}
	return nil
}

// isSingleCommand reports whether all that a shell would act on is inside single quotes. After
// "kubectl exec POD --", a bare pipe or pattern would be left to the user's own machine.
func isSingleCommand(command string) bool {
	pieces := strings.Split(command, "'")
	for i := 0; i < len(pieces); i += 2 {
		if strings.ContainsAny(pieces[i], "|&;<>()$`*?[{~\"\\") {
			return false
		}
	}
	return len(pieces)%2 == 1
}

func (s Symbol) validate() error {
	name, isPrefix := strings.CutSuffix(string(s), prefixMark)
	switch {
	case name == "":
		return errors.New("is empty")
	case name != Normalize(name) || strings.Contains(name, " "):
		return errors.New("could never match: leave out spaces, type parameters, escapes and vendor/")
	case !isPrefix && !strings.Contains(name[strings.LastIndexByte(name, '/')+1:], "."):
		return errors.New("names no function: end it with ... to match a package")
	}
	return nil
}

func (a Advice) validate() error {
	switch {
	case a.Module == "":
		return errors.New("module is required")
	case a.Note == "" && a.Fix == "":
		return errors.New("a note or a fix is required")
	}
	for _, bound := range []string{a.From, a.Before} {
		if bound != "" && !a.places(bound) {
			return fmt.Errorf("%q is not a version of %s", bound, a.Module)
		}
	}
	if a.From != "" && a.Before != "" && a.compare(a.From, a.Before) >= 0 {
		return fmt.Errorf("no version is from %s and before %s", a.From, a.Before)
	}
	return nil
}

// validateIncludes checks that the kinds which entry includes exist, and never lead back to one on
// the way there.
func (c *Catalog) validateIncludes(entry *Entry, way []Kind) error {
	if slices.Contains(way, entry.Kind) {
		return fmt.Errorf("includes form a cycle: %v", append(way, entry.Kind))
	}
	for _, kind := range entry.Includes {
		included, ok := c.byKind[kind]
		if !ok {
			return fmt.Errorf("%s includes the unknown kind %q", entry.Kind, kind)
		}
		if err := c.validateIncludes(included, append(way, entry.Kind)); err != nil {
			return err
		}
	}
	return nil
}
