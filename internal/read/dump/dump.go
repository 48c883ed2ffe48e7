// Package dump finds goroutine dumps in text: the debug=2 page of net/http/pprof, and what the
// runtime prints on SIGQUIT or a panic.
//
// Stacks are made to match those of the binary goroutine profile, so that both give the same sites.
// The runtime's own goroutines and the compiler's wrappers are left out. So is the "created by"
// frame, unless a goroutine has no other.
//
// DataDog/gostackparse does not serve here. It drops a goroutine that has lost its tabs, is cut short
// or has labels in its header, and it does not tell on which lines a dump stands.
package dump

import (
	"slices"
	"strconv"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/page"
	"github.com/caulk-dev/caulk/internal/units"
)

// maxStrayLines is how many other lines, such as those of a log, may stand between two goroutines of
// one dump.
const maxStrayLines = 5

// A Piece is one dump.
type Piece struct {
	// From and To are the indexes of its first and last line.
	From, To int
	// What names it for a reader, such as "goroutine dump (120 goroutines)".
	What string
	// Samples has one for each stack, in the order of first appearance.
	Samples []evidence.Sample
	// Leaked are those of the samples' goroutines that the runtime marked as leaked.
	Leaked []evidence.Sample
	// Excerpt says that these are evidently not all the program's goroutines, as in a panic's trace.
	Excerpt bool
	// GoVersion is set if the paths tell it, such as "go1.26.8".
	GoVersion string
}

// Find returns the dumps in lines, in order. They do not overlap. It stops once it has more stacks than most.
func Find(lines []string, most int) []Piece {
	var pieces []Piece
	var current *dump
	end := func() {
		if current != nil && len(current.all.samples) > 0 {
			pieces, most = append(pieces, current.piece()), most-len(current.all.samples)
		}
		current = nil
	}
	var g goroutine
	var stray int
	var elided bool
	for i := 0; i < len(lines); i++ {
		line := trim(lines[i])
		if !g.parseHeader(line) {
			if line != "" {
				stray++
			}
			elided = elided || page.IsElision(line)
			if stray > maxStrayLines || lines[i] == page.Break || current != nil && Announces(line) {
				end()
			}
			continue
		}
		to := g.parseStack(lines, i)
		if current != nil && current.endsBefore(&g, lines, to+1) {
			end()
		}
		if current == nil {
			current, elided = &dump{from: i, ids: map[uint64]bool{}}, false
		}
		current.add(&g)
		current.to, current.elided = to, current.elided || elided || g.elided
		if i, stray = to, 0; len(current.all.samples) > most {
			break
		}
	}
	end()
	return pieces
}

// Announces reports whether a line is one with which the runtime starts a crash report.
func Announces(line string) bool {
	word, _, ok := strings.Cut(trim(line), ": ")
	return ok && (word == "panic" || word == "fatal error" || strings.HasPrefix(word, "SIG") && !strings.Contains(word, " "))
}

// A dump gathers the goroutines of one piece.
type dump struct {
	from, to    int
	ids         map[uint64]bool
	all, leaked tally
	// elided says that the writer left lines out, and cut that the last goroutine has lost its end.
	elided, cut bool
}

// endsBefore reports whether g, which ends before line next, starts another dump. No dump has a
// goroutine twice. Its first is the one that writes it, which may be new.
func (d *dump) endsBefore(g *goroutine, lines []string, next int) bool {
	if d.ids[g.id] {
		return true
	}
	if g.state != "running" {
		return false
	}
	if len(g.frames) > 0 && g.frames[0].Function == "runtime/pprof.writeGoroutineStacks" {
		return true
	}
	for _, line := range lines[next:] {
		if line = trim(line); line != "" {
			var following goroutine
			return following.parseHeader(line) && d.ids[following.id]
		}
	}
	return false
}

func (d *dump) add(g *goroutine) {
	// Every thread has a goroutine 0, on which the scheduler runs.
	if g.id == 0 {
		return
	}
	d.ids[g.id], d.cut = true, g.cut()
	if g.isSystem() {
		return
	}
	if frames := g.stack(); len(frames) > 0 {
		d.all.add(frames, g.wait())
		if g.leaked {
			d.leaked.add(frames, g.wait())
		}
	}
}

func (d *dump) piece() Piece {
	excerpt := d.elided || d.cut || !d.ids[mainID] || len(d.ids) == 1
	what := "goroutine dump (" + units.Count(float64((&evidence.Profile{Samples: d.all.samples}).Count()), "goroutine") + ")"
	if excerpt {
		what = "part of a " + what
	}
	return Piece{
		From: d.from, To: d.to, What: what, Samples: d.all.samples, Leaked: d.leaked.samples,
		Excerpt: excerpt, GoVersion: goVersion(d.all.samples),
	}
}

// A tally counts goroutines by stack.
type tally struct {
	samples []evidence.Sample
	places  map[string]int
	key     []byte
}

// add counts one goroutine. It keeps nothing of frames or wait, which point into the text.
func (t *tally) add(frames []evidence.Frame, wait evidence.Wait) {
	t.key = t.key[:0]
	for _, f := range frames {
		t.key = append(append(t.key, f.Function...), '\n')
		t.key = append(append(t.key, f.File...), '\n')
		t.key = append(strconv.AppendInt(t.key, int64(f.Line), 10), '\n')
	}
	place, ok := t.places[string(t.key)]
	if !ok {
		if t.places == nil {
			t.places = map[string]int{}
		}
		place, t.places[string(t.key)] = len(t.samples), len(t.samples)
		t.samples = append(t.samples, evidence.Sample{Stack: &evidence.Stack{Frames: cloneFrames(frames)}})
	}
	s := &t.samples[place]
	s.Count++
	if wait.Reason != "" && (s.Wait == nil || wait.Minutes > s.Wait.Minutes) {
		s.Wait = &evidence.Wait{Reason: strings.Clone(wait.Reason), Minutes: wait.Minutes}
	}
}

// cloneFrames copies frames with their strings, which would keep the whole of their text in memory.
func cloneFrames(frames []evidence.Frame) []evidence.Frame {
	clones := slices.Clone(frames)
	for i, f := range frames {
		clones[i].Function, clones[i].File = strings.Clone(f.Function), strings.Clone(f.File)
	}
	return clones
}
