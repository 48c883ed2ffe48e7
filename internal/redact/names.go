package redact

import (
	"cmp"
	"go/version"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// name aliases a binary, a process, a pod or a container. The engine finds the program's among
// them by the name of the binary, so what starts with that starts with its alias.
func (r *redactor) name(name string) string {
	stem := ""
	for binary := range r.binaries {
		if len(binary) > len(stem) && len(binary) < len(name) && strings.HasPrefix(name, binary) {
			stem = binary
		}
	}
	if stem == "" {
		return r.alias(nameAlias, "", name)
	}
	return r.name(stem) + r.alias(nameAlias, stem, name[len(stem):])
}

func (r *redactor) workload(workload string) string {
	if kind, name, ok := strings.Cut(workload, "/"); ok && r.kinds[kind] {
		return kind + "/" + r.name(name)
	}
	return r.alias(nameAlias, "workload", workload)
}

func (r *redactor) namespace(name string) string { return r.alias(nameAlias, "namespace", name) }

// image keeps the form of registry/name:tag, since the name may be the binary's.
func (r *redactor) image(image string) string {
	folder, base := path.Split(image)
	name, tag, tagged := strings.Cut(base, ":")
	out := r.name(name)
	if folder != "" {
		out = r.alias(imageAlias, "", strings.TrimSuffix(folder, "/")) + "/" + out
	}
	if tagged {
		out += ":" + r.alias(imageAlias, folder+name, tag)
	}
	return out
}

var goRelease = regexp.MustCompile(`^go1(\.\d{1,3}){0,2}((rc|beta)\d{1,2})?`)

// goVersion drops experiments and a vendor's suffix.
func (r *redactor) goVersion(full string) string {
	first, _, _ := strings.Cut(full, " ")
	release := goRelease.FindString(first)
	if release == "" || !version.IsValid(first) {
		return ""
	}
	r.kept.versions.add(release)
	return release
}

func (r *redactor) origin(o evidence.Origin) evidence.Origin {
	return evidence.Origin{Source: r.alias(sourceAlias, "", o.Source), Line: o.Line}
}

func (r *redactor) wait(w *evidence.Wait) *evidence.Wait {
	switch {
	case w == nil:
		return nil
	case r.waits[w.Reason]:
		r.kept.phrases.add(w.Reason)
		return &evidence.Wait{Reason: w.Reason, Minutes: w.Minutes}
	}
	return &evidence.Wait{Reason: r.alias(stateAlias, "", w.Reason), Minutes: w.Minutes}
}

// reserveMetrics draws the aliases of all metrics and labels at once, so that they keep their order.
func (r *redactor) reserveMetrics(lifetimes []*evidence.Lifetime) {
	metrics, labels := set{}, set{}
	for _, life := range lifetimes {
		for _, s := range life.Snapshots {
			for _, f := range s.Families {
				if !r.metrics[f.Name] {
					metrics.add(f.Name)
				}
				for _, l := range f.Labels {
					if !r.metrics[f.Name] || !r.labels[l.Name] {
						labels.add(l.Name)
					}
				}
			}
		}
	}
	r.key.reserve(metricAlias, metrics)
	r.key.reserve(labelAlias, labels)
}

func (r *redactor) families(families []evidence.Family) []evidence.Family {
	var out []evidence.Family
	for _, f := range families {
		// The value of another metric may be a business's figure, and a label's value may be a name.
		family, known := evidence.Family{Series: f.Series, Cumulative: f.Cumulative}, r.metrics[f.Name]
		if known {
			family.Name, family.Sum = f.Name, f.Sum
			r.kept.metrics.add(f.Name)
		} else {
			family.Name = r.alias(metricAlias, "", f.Name)
		}
		for _, l := range f.Labels {
			label := evidence.Label{Values: l.Values}
			if known && r.labels[l.Name] {
				label.Name = l.Name
				r.kept.labels.add(l.Name)
			} else {
				label.Name = r.alias(labelAlias, "", l.Name)
			}
			family.Labels = append(family.Labels, label)
		}
		slices.SortFunc(family.Labels, func(a, b evidence.Label) int { return cmp.Compare(a.Name, b.Name) })
		out = append(out, family)
	}
	slices.SortFunc(out, func(a, b evidence.Family) int { return cmp.Compare(a.Name, b.Name) })
	return out
}
