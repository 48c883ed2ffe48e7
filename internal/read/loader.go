// Package read turns bytes into evidence.
//
// Each file goes down one list of parsers (parsers.go), which make parts of it by its content. A
// text may hold pieces of many formats (document.go). The parts of one moment are
// joined into a snapshot (join.go), the snapshots are put in order (order.go) and split where the
// process restarted (lifetime.go), and the result is written out in the terms of package evidence
// (assemble.go).
package read

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/dates"
	"github.com/caulk-dev/caulk/internal/read/saved"
)

// A File is the content of a file, or of a server's answer.
type File struct {
	Name string
	Data []byte
}

// A Loader gathers files and makes evidence of them. It parses each file as it is added, and keeps
// none of the bytes. It is not safe for concurrent use.
type Loader struct {
	// clock is that of the live snapshots.
	clock clock
	reader
	budget saved.Budget
	// listed counts the entries of folders.
	listed int
	// refusal tells of the first input that was past a limit. After it, nothing more is read.
	refusal  error
	parts    []*part
	problems problems
	header   IndexHeader
	heaps    heaps
	// figuresGiven says that the user has given figures, which are evidence even if no file is.
	figuresGiven bool
	// unused files and emptyFolders are only worth a word if nothing else was found.
	unused       problems
	emptyFolders []string
	// seenPaths and seenFiles make what is given twice count once.
	seenPaths map[string]bool
	seenFiles map[fileIdentity]bool
}

type fileIdentity struct {
	name   string
	digest digest
}

// A slot is the snapshot of a recording that a file belongs to. It is zero for a loose file.
type slot struct {
	// recording is the recording's folder, or "" for live snapshots.
	recording string
	// target is what the recording is of.
	target  string
	entry   IndexEntry
	indexed bool
}

func newSlot(recording, target string, entry IndexEntry) slot {
	entry.Time = entry.Time.Round(0).UTC()
	return slot{recording: recording, target: target, entry: entry, indexed: true}
}

// A source says where a file came from.
type source struct {
	// shown is the name as the user gave it.
	shown string
	// path is the same however the user spelt it.
	path string
	slot slot
	// unnamed says that the user gave a folder or an archive, and not the file itself.
	unnamed bool
}

// NewLoader returns an empty Loader.
func NewLoader() *Loader {
	return &Loader{reader: reader{table: newStackTable()}, seenPaths: map[string]bool{}, seenFiles: map[fileIdentity]bool{}}
}

// LookFor says which phrases of log lines, and which words in prose, to note in the files that are
// added after it.
func (l *Loader) LookFor(logPhrases, words []string) {
	distinct := func(all []string) []string {
		return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(all))), func(s string) bool { return s == "" })
	}
	l.logPhrases, l.words = distinct(logPhrases), distinct(words)
}

// AddFile adds a file or an archive. If it is of no use, that becomes a warning. If it is past a limit,
// Evidence fails.
func (l *Loader) AddFile(f File) {
	identity := fileIdentity{f.Name, digestOf(f.Data)}
	if l.seenFiles[identity] || l.refusal != nil {
		return
	}
	l.seenFiles[identity] = true
	l.addData(source{shown: f.Name, path: f.Name}, f.Data)
}

// AddSnapshot adds the files of one live snapshot. It gives the evidence that AddPath gives for a
// recording of the same, with origins that lack the recording's folder.
func (l *Loader) AddSnapshot(entry IndexEntry, files []File) {
	entry = l.clock.correct(entry, "", &l.problems)
	byName := func(a, b File) int { return strings.Compare(a.Name, b.Name) }
	for _, f := range slices.SortedStableFunc(slices.Values(files), byName) {
		path := filepath.Join(entry.Name, f.Name)
		l.keep(source{shown: path, path: path, slot: newSlot("", "", entry)}, l.parse(path, f.Data))
	}
}

// An outcome is what parsing a file gave.
type outcome struct {
	parts []*part
	err   error
}

// keep records the outcome of parsing a file.
func (l *Loader) keep(src source, o outcome) {
	parts, err := o.parts, o.err
	if len(parts) == 1 && !parts[0].isEvidence() {
		// Such a text is kept only for the sizes that it states.
		if l.figuresGiven {
			return
		}
		parts, err = nil, fmt.Errorf("%w; prose is not interpreted, so give a figure such as its %q with --observed", errUnknown, parts[0].pasted.figures[0].Phrase)
	}
	if err != nil {
		l.refuseIfPastLimit(src.shown, err)
		l.problems.add(src.shown, err.Error())
	}
	for _, p := range parts {
		l.keepPart(src, p)
	}
}

// FiguresGiven says that the user gives figures, such as those that prose states, so that it is no error
// if no file is usable. Call it before adding files.
func (l *Loader) FiguresGiven() { l.figuresGiven = true }

func (l *Loader) refuseIfPastLimit(file string, err error) {
	if _, past := errors.AsType[saved.Limit](err); past && l.refusal == nil {
		l.refusal = fmt.Errorf("%s: %w", file, err)
	}
}

func (l *Loader) keepPart(src source, p *part) {
	if p.Format == FormatUnused {
		l.unused.add(src.shown, p.doubts[0])
		return
	}
	p.origin.Source, p.name, p.slot, p.unnamed = src.shown, parseName(src.path, dates.DayFirst), src.slot, src.unnamed
	if !src.slot.entry.Time.IsZero() {
		p.time = src.slot.entry.Time
	}
	for _, doubt := range p.doubts {
		l.problems = append(l.problems, evidence.Warning{Origin: p.origin, Message: doubt})
	}
	for _, w := range p.warnings {
		w.Origin.Source = src.shown
		l.problems = append(l.problems, w)
	}
	l.parts = append(l.parts, p)
}

// Recorded returns the header of the first recording that was added. It is zero if there was none.
func (l *Loader) Recorded() IndexHeader { return l.header }

// Select says which container to take from cAdvisor's metrics, whenever they were added, and from the
// tables that are added after it.
func (l *Loader) Select(s Selector) { l.selector = s }

// Evidence returns what was added so far, whatever the order in which it was added. If nothing is
// usable, the error names the files, the causes and the next step.
func (l *Loader) Evidence() (*evidence.Evidence, error) {
	if l.refusal != nil {
		return nil, l.refusal
	}
	if whole, err := l.fromBundle(); whole != nil || err != nil {
		return whole, err
	}
	l.readHeaps()
	found := slices.Clone(l.problems)
	result := &evidence.Evidence{}
	settleNames(l.parts, &found)
	parts, texts := l.sortOut(result, &found)
	measured := len(parts)+len(result.Containers)+len(result.Kills)+len(l.heaps.runs) > 0 || slices.ContainsFunc(texts, (*part).measures)
	addPasted(result, texts, measured, &found)
	if !measured && len(result.Logs)+len(result.Mentions) == 0 {
		found = append(found, l.unused...)
		for _, folder := range l.emptyFolders {
			found.add(folder, "the folder holds no evidence; "+saveHeap)
		}
		if !l.figuresGiven {
			return nil, found.nothingUsable()
		}
	}
	parts, limits := takeStandingLimits(dropListed(settleTop(parts, result, &found), &found))
	moments := applyLimits(order(joinListed(join(parts, &found), &found), &found), limits, &found)
	runs := split(moments, &found)
	for _, r := range runs {
		result.Lifetimes = append(result.Lifetimes, assemble(r, l.table))
	}
	nameTargets(runs, result.Lifetimes)
	warnOfBuilds(runs, result.Lifetimes, &found)
	result.Lifetimes = l.addHoldings(addTraces(result.Lifetimes, texts, &found))
	result.Warnings = found.warnings()
	return result, nil
}

// sortOut puts containers and kills into the result, and returns the parts that make snapshots and
// those of pasted text, in the order of their names.
func (l *Loader) sortOut(result *evidence.Evidence, found *problems) (parts, texts []*part) {
	for _, p := range slices.SortedStableFunc(slices.Values(l.parts), func(a, b *part) int {
		return cmp.Or(compareNames(a.name, b.name), cmp.Compare(a.round, b.round), cmp.Compare(a.Format, b.Format),
			strings.Compare(a.origin.Source, b.origin.Source))
	}) {
		switch p.Format {
		case FormatManifest:
			result.Containers = addContainers(result.Containers, p)
		case FormatKill:
			result.Kills = addKills(result.Kills, p)
		case FormatBundle:
			found.add(bundleName(p), bundleNotUsed)
		case FormatPasted:
			texts = append(texts, p)
		case FormatCAdvisor:
			if chosen, err := l.selector.choose(p); err != nil {
				found.add(p.origin.Source, err.Error())
			} else {
				parts = append(parts, chosen)
			}
		default:
			parts = append(parts, p)
		}
	}
	return parts, texts
}
