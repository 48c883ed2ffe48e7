package read

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
)

const (
	// maxNamed is how many files with the same problem are named. One line holds three.
	maxNamed = 3
	// maxCauses is how many different problems an error lists, so that it fits a screen.
	maxCauses = 8
)

// problems collects what was skipped or is doubtful, in the order in which it was found.
type problems []evidence.Warning

func (p *problems) add(source, message string) {
	*p = append(*p, evidence.Warning{Origin: evidence.Origin{Source: source}, Message: message})
}

// warnings returns one warning for each distinct message, however many files it is true of.
func (p *problems) warnings() []evidence.Warning {
	var warnings []evidence.Warning
	others := map[string][]string{}
	for _, w := range *p {
		if sources, seen := others[w.Message]; seen {
			if origin := w.Origin.String(); origin != sources[len(sources)-1] {
				others[w.Message] = append(sources, origin)
			}
			continue
		}
		others[w.Message] = []string{w.Origin.String()}
		warnings = append(warnings, w)
	}
	for i, w := range warnings {
		if sources := others[w.Message][1:]; len(sources) > 0 && w.Origin.Source != "" {
			warnings[i].Message += " (also " + listSome(sources, maxNamed-1) + ")"
		}
	}
	return warnings
}

func listSome(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// nothingUsable explains why there is no evidence.
func (p *problems) nothingUsable() error {
	warnings := p.warnings()
	if len(warnings) == 0 {
		return errors.New("there is no evidence to read; " + saveHeap)
	}
	lines := make([]string, len(warnings))
	for i, w := range warnings {
		lines[i] = w.String()
		if strings.HasPrefix(w.Message, errUnknown.Error()) {
			lines[i] = strings.Replace(lines[i], errUnknown.Error(), errUnknown.Error()+": "+readable(), 1) + "; " + saveHeap
		}
	}
	if len(lines) == 1 {
		return errors.New(lines[0])
	}
	if len(lines) > maxCauses {
		lines = append(slices.Clip(lines[:maxCauses]), fmt.Sprintf("and %d more", len(lines)-maxCauses))
	}
	return errors.New("no file is usable:\n  " + strings.Join(lines, "\n  "))
}
