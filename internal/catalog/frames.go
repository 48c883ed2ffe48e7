package catalog

import (
	"regexp"
	"slices"
	"strings"
)

// Dispatches reports whether a function is one by which a server calls a handler. Whatever calls it
// only hands the request on.
func (c *Catalog) Dispatches(function string) bool {
	return slices.ContainsFunc(c.libraries.dispatchers, func(pattern *regexp.Regexp) bool { return pattern.MatchString(function) })
}

// IsRuntimeMetric reports whether a metric is about the runtime, the process or the passing of time,
// and not about the program's work.
func (c *Catalog) IsRuntimeMetric(name string) bool {
	return slices.ContainsFunc(c.libraries.runtimeMetrics, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

// Observes reports whether a function serves a profile or a scrape, which is none of the program's work.
func (c *Catalog) Observes(function string) bool { return c.libraries.observers.Match(function) }

// objectMethod matches the generated methods of a type of the Kubernetes API, whose package is named for its version.
var objectMethod = regexp.MustCompile(`/(v\d+(?:(?:alpha|beta)\d+)?)\.\(\*(\w+?)(?:List)?\)\.(Unmarshal|DeepCopy)$`)

// objectParts end the names of the types that are parts of an object, or envelopes for one.
var objectParts = []string{"Meta", "Spec", "Status", "FieldsV1", "ManagedFieldsEntry", "WatchEvent", "Container"}

// ObjectType returns the type of the API object that a function decodes or copies, such as
// "v1.Secret", or "" if it does neither. A list counts as its items.
func ObjectType(function string) (name string, decodes bool) {
	if !strings.HasSuffix(function, ".Unmarshal") && !strings.HasSuffix(function, ".DeepCopy") {
		return "", false
	}
	m := objectMethod.FindStringSubmatch(function)
	if m == nil || slices.ContainsFunc(objectParts, func(part string) bool { return strings.HasSuffix(m[2], part) }) {
		return "", false
	}
	return m[1] + "." + m[2], m[3] == "Unmarshal"
}
