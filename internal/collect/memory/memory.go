// Package memory collects a Go program's heap profile, goroutines and figures from its memory, for a
// program that serves none. It neither stops the program nor writes to it.
package memory

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// A Source is a [collect.Source] for a process on this machine.
type Source struct {
	pid int
	// process gives the process's other files, and knows when it has gone.
	process collect.Source
	watcher *goruntime.Watcher
	files   Assembler
}

// New adds to the samples of a process's /proc files what its memory has.
func New(pid int, process collect.Source) *Source { return &Source{pid: pid, process: process} }

// Prepare studies the executable ahead of the first sample, which would be late otherwise. If that
// fails, the samples say why.
func (s *Source) Prepare(context.Context) { s.watcher, _ = goruntime.Watch(s.pid, false) }

// Collect asks the process last, since only then is it sure that the memory was that process's.
func (s *Source) Collect(ctx context.Context) collect.Sample {
	read, err := s.read()
	sample := s.process.Collect(ctx)
	if len(sample.Files) == 0 {
		return sample
	}
	if err != nil {
		s.Close()
		read.Failures = []collect.Failure{Explain(err)}
	}
	sample.Files, sample.Failures = append(read.Files, sample.Files...), append(read.Failures, sample.Failures...)
	return sample
}

func (s *Source) read() (_ collect.Sample, err error) {
	if s.watcher == nil {
		if s.watcher, err = goruntime.Watch(s.pid, false); err != nil {
			return collect.Sample{}, err
		}
	}
	s.files.Begin()
	if err := s.watcher.Read(s.files.Add); err != nil {
		return collect.Sample{}, err
	}
	return s.files.Sample()
}

// Remarks says, after the last sample, what the look as a whole lacks.
func (s *Source) Remarks() []collect.Failure { return s.files.Remarks() }

// Close releases the process's files.
func (s *Source) Close() {
	if s.watcher != nil {
		s.watcher.Close()
		s.watcher = nil
	}
}

// Missing is what a failure to read memory costs.
const Missing = "no profiles from memory"

// Explain words an error of package goruntime as a failure that reads the same each time.
func Explain(err error) collect.Failure {
	if denial, ok := errors.AsType[*snapshot.Denial](err); ok {
		return collect.Failure{What: Missing, Cause: fmt.Sprintf("process %d may not be read: %s", denial.PID, denial.Cause()), Next: Sentence(denial.Next())}
	}
	if _, ok := errors.AsType[*goruntime.RoomError](err); ok {
		return collect.Failure{
			What: Missing, Cause: "the program is so near a limit that caulk shares that reading it could get it killed",
			Next: "Raise the limit, or run caulk outside it.",
		}
	}
	// The others give their next step after a semicolon.
	cause, next, ok := strings.Cut(err.Error(), "; ")
	if !ok {
		next = "give the program's URL too, if it serves pprof"
	}
	return collect.Failure{What: Missing, Cause: cause, Next: Sentence(next)}
}

// Sentence gives a clause a capital and a full stop.
func Sentence(clause string) string {
	letters := []rune(clause + ".")
	letters[0] = unicode.ToUpper(letters[0])
	return string(letters)
}
