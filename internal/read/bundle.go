package read

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/bundle"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/saved"
)

// keyStart is how the key to a bundle's aliases begins.
var keyStart = regexp.MustCompile(`^\{\s*"caulk_key"\s*:`)

// parseBundle reads what caulk redact wrote: the file in a bundle's zip, or the key that lies beside it.
func parseBundle(d *document) (*part, error) {
	if keyStart.Match(d.data[:min(len(d.data), sniffSize)]) {
		return unusedPart("this is the key to a bundle, and holds no evidence; give the bundle, and keep the key to yourself"), nil
	}
	if !bundle.Is(d.data) {
		return nil, errUnknown
	}
	b, err := bundle.Parse(d.data)
	if errors.Is(err, bundle.ErrNewer) || errors.Is(err, bundle.ErrTooLarge) {
		return nil, saved.Limit(err.Error())
	}
	return &part{Summary: Summary{Format: FormatBundle}, bundle: b}, err
}

// bundles returns the distinct bundles among the parts, and whether there is other evidence.
func (l *Loader) bundles() (bundles []*part, others bool) {
	for _, p := range l.parts {
		switch {
		case p.bundle == nil:
			others = true
		case !slices.ContainsFunc(bundles, func(b *part) bool { return b.digest == p.digest }):
			bundles = append(bundles, p)
		}
	}
	return bundles, others
}

// fromBundle returns the evidence if it is a bundle, and else nil. A bundle is whole by itself: its
// aliases match nothing in other files, and its snapshots are already joined and split.
func (l *Loader) fromBundle() (*evidence.Evidence, error) {
	bundles, others := l.bundles()
	switch {
	// A bundle that was saved among its own sources does not keep them from being read.
	case len(bundles) == 0, others && !slices.ContainsFunc(bundles, l.givenByName):
		return nil, nil
	case len(bundles) > 1:
		return nil, fmt.Errorf("%s and %s are two bundles; give one at a time, or the sibling's as --healthy", bundleName(bundles[0]), bundleName(bundles[1]))
	case others:
		return nil, fmt.Errorf("%s is a bundle, whose aliases match nothing in the other evidence; give it by itself, or give the other files without it", bundleName(bundles[0]))
	}
	result := *bundles[0].bundle.Evidence
	result.Warnings = slices.Concat(l.problems.warnings(), result.Warnings)
	return &result, nil
}

func (l *Loader) givenByName(p *part) bool {
	return !l.seenPaths[filepath.Dir(canonical(bundleName(p)))]
}

const bundleNotUsed = "not used, since it is a bundle among other evidence; to read it, give it by itself"

func bundleName(p *part) string { return strings.TrimSuffix(p.origin.Source, "/"+bundle.EntryName) }

// KeyID says which aliases the evidence has, or is "" if it has its real names.
func (l *Loader) KeyID() string {
	if bundles, others := l.bundles(); len(bundles) > 0 && !others {
		return bundles[0].bundle.KeyID
	}
	return ""
}

// Unused lists the files that gave nothing, and that Evidence does not warn of.
func (l *Loader) Unused() []evidence.Warning { return slices.Clone(l.unused) }
