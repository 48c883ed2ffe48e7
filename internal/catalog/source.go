package catalog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// UnclosedClient is the kind that only source code shows.
const UnclosedClient Kind = "unclosed-client"

// A Check is the way in which caulk vet judges a resource.
type Check string

// The checks.
const (
	// CheckRelease asks whether the resource is released on every path.
	CheckRelease Check = "release"
	// CheckConfig asks whether a client's configuration defeats a cache of transports.
	CheckConfig Check = "config"
	// CheckLabels asks whether a metric's labels name objects, and its series are never deleted.
	CheckLabels Check = "labels"
	// CheckCancel asks whether the function that comes with a context is called on every path.
	CheckCancel Check = "cancel"
)

// A Resource describes a cause as it looks in source code. Types and fields are written as symbols
// too: "net/http.Transport" and "net/http.Transport.IdleConnTimeout".
type Resource struct {
	// What names the resource in a sentence, with its article.
	What  string `yaml:"what"`
	Check Check  `yaml:"check"`
	// Fix replaces the entry's fix.
	Fix string `yaml:"fix"`
	// Tentative makes every finding a warning.
	Tentative bool `yaml:"tentative"`

	// Calls matches the functions that acquire it.
	Calls Symbols `yaml:"calls"`
	// Matching matches more of them, where a family of libraries has too many to list.
	Matching *regexp.Regexp `yaml:"matching"`
	// Named lists names that acquire it in any library or generated package, if the function takes
	// or returns the type With.
	Named []string `yaml:"named"`
	With  Symbol   `yaml:"with"`
	// Literal is the type whose composite literals acquire it.
	Literal Symbol `yaml:"literal"`

	// Release lists the names of the library methods and functions that release it.
	Release []string `yaml:"release"`
	// Attached says that it belongs to the receiver of the call, and goes when that does.
	Attached bool `yaml:"attached"`
	// Harmless matches the fields that, once set, and the options that, once given, leave nothing to release.
	Harmless Symbols `yaml:"harmless"`
	// Bounded matches the fields and calls that make it go by itself after a time.
	Bounded Symbols `yaml:"bounded"`
	// EndsWithContext says that it is released when the context that it was given ends.
	EndsWithContext bool `yaml:"ends_with_context"`
	// Lazy says that it holds nothing until it is used, so that an early return loses nothing.
	Lazy bool `yaml:"lazy"`
	// NeedsOptions says that it holds nothing when it is made with no arguments.
	NeedsOptions bool `yaml:"needs_options"`

	// Config is for [CheckConfig].
	Config ConfigFields `yaml:"config"`
}

// ConfigFields are the parts of a client's configuration that decide whether its transport is shared.
type ConfigFields struct {
	// Unique fields miss the cache whatever their value.
	Unique Symbols `yaml:"unique"`
	// Bypass fields keep the transport out of the cache.
	Bypass Symbols `yaml:"bypass"`
	// Reloaded fields start goroutines for each transport, cached or not.
	Reloaded Symbols `yaml:"reloaded"`
	// Keyed fields miss the cache when their value is new.
	Keyed Symbols `yaml:"keyed"`
	// Issuers matches the calls that give such a new value each time.
	Issuers Symbols `yaml:"issuers"`
	// UniqueFrom is the first version of Module in which Unique holds. Before it, those fields bypass the cache.
	Module     string `yaml:"module"`
	UniqueFrom string `yaml:"unique_from"`
	// Indirect fields may lead to a certificate that the code does not show.
	Indirect Symbols `yaml:"indirect"`
	// Plain matches the calls that give a configuration with none of these fields.
	Plain Symbols `yaml:"plain"`
}

// In returns the fields as they act in a build with these versions of its modules.
func (c ConfigFields) In(versions map[string]string) ConfigFields {
	if c.UniqueFrom != "" && (Advice{Module: c.Module, Before: c.UniqueFrom}).appliesTo(versions[c.Module]) {
		c.Unique, c.Bypass = nil, slices.Concat(c.Bypass, c.Unique)
	}
	return c
}

func (r Resource) validate() error {
	switch {
	case r.What == "":
		return errors.New("what is required")
	case !slices.Contains([]Check{CheckRelease, CheckConfig, CheckLabels, CheckCancel}, r.Check):
		return fmt.Errorf("check %q is not release, config, labels or cancel", r.Check)
	case len(r.Calls)+len(r.Named) == 0 && r.Literal == "":
		return errors.New("calls, named or literal is required")
	case (len(r.Named) > 0 || r.Check == CheckConfig) && r.With == "":
		return errors.New("named and the config check need with")
	case r.Check != CheckConfig && r.Check != CheckCancel && len(r.Release) == 0:
		return errors.New("release is required")
	}
	c := r.Config
	types := slices.DeleteFunc(Symbols{r.With, r.Literal}, func(s Symbol) bool { return s == "" })
	for _, symbol := range slices.Concat(types, r.Calls, r.Harmless, r.Bounded,
		c.Unique, c.Bypass, c.Reloaded, c.Keyed, c.Issuers, c.Indirect, c.Plain) {
		if err := symbol.validate(); err != nil {
			return fmt.Errorf("symbol %q %w", symbol, err)
		}
	}
	return nil
}

// IsAcquiredBy reports whether Calls or Matching has a function.
func (r *Resource) IsAcquiredBy(function string) bool {
	return r.Calls.Match(function) || r.Matching != nil && r.Matching.MatchString(function)
}
