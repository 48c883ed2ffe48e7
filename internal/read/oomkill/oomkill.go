// Package oomkill finds the kernel's reports of OOM kills in a log, whatever comes first on its lines.
package oomkill

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/cgroup"
	"github.com/caulk-dev/caulk/internal/read/page"
)

// A stage is a kind of line, in the order in which the kernel prints them. So going back a stage
// starts another report, whichever lines were left out.
type stage uint8

const (
	invoked stage = iota + 1
	taskIn
	usage
	kernelUsage
	stats
	tasks
	constraint
	chosen
	killed
	groupKill
)

// maxInterleaved is how many lines of other programs a log may have between two of the kernel's statistics.
const maxInterleaved = 10

// marks recognise the lines. The plain text spares most lines of a log the regular expression.
var marks = []struct {
	stage   stage
	text    string
	pattern *regexp.Regexp
}{
	{invoked, "invoked oom-killer", regexp.MustCompile(`(?:^\[[^\]]*\])?(\S*) invoked oom-killer`)},
	{taskIn, "killed as a result", regexp.MustCompile(`Task in (\S+) killed as a result of limit of (\S+)`)},
	{usage, "memory: usage", regexp.MustCompile(`memory: usage (\d+)kB(?:, limit (\d+)kB)?`)},
	{kernelUsage, "kmem: usage", regexp.MustCompile(`kmem: usage (\d+)kB`)},
	{stats, "cgroup stats for", regexp.MustCompile(`Memory cgroup stats for (\S*):(\s.*)?$`)},
	{tasks, "total_vm", regexp.MustCompile(`\[ *pid *\] +uid +tgid`)},
	{constraint, "oom-kill:", regexp.MustCompile(`oom-kill:(constraint=\S+)`)},
	{chosen, "Kill process", regexp.MustCompile(`Kill process (\d+) \((.*?)\) score`)},
	{killed, "Killed process", regexp.MustCompile(`Killed process (\d+)(?:, UID \d+,)? \((.*?)\)(?:[ ,]|$)`)},
	{groupKill, "memory.oom.group", regexp.MustCompile(`are going to be killed due to memory\.oom\.group`)},
}

var (
	statLine = regexp.MustCompile(`(?:^|[\s\]])([a-z_]+) (\d+)$`)
	// sizeField is how v1 prints its statistics, and how every kernel prints the victim's.
	sizeField = regexp.MustCompile(`([a-z_-]+):(\d+)[kK]B`)
)

// A Piece is one report among other lines.
type Piece struct {
	Kill evidence.Kill
	// Lines are the indexes of those that were read. Others may lie between them.
	Lines []int
}

// Find returns the reports in lines, in order, and stops once it has more than most. A kill has no origin yet.
func Find(lines []string, most int) []Piece {
	var s scanner
	for i, line := range lines {
		if len(s.pieces) > most {
			break
		}
		s.line = i
		s.read(strings.TrimSpace(line))
	}
	s.finish()
	return s.pieces
}

type scanner struct {
	pieces  []Piece
	line    int
	current report
	// used are the lines of the current report.
	used []int
	// closed is set once the lines of statistics are over, so that a memory.stat further on is not taken for them.
	closed bool
}

func (s *scanner) read(line string) {
	for _, mark := range marks {
		if !strings.Contains(line, mark.text) {
			continue
		}
		if match := mark.pattern.FindStringSubmatch(line); match != nil {
			s.enter(mark.stage, line, match[1:])
			s.used, s.closed = append(s.used, s.line), false
			return
		}
	}
	if r := &s.current; r.stage == stats && !s.closed {
		s.closed = line == page.Break || strings.Contains(line, "memory.stat") || s.line-s.used[len(s.used)-1] > maxInterleaved
		if match := statLine.FindStringSubmatch(line); match != nil && !s.closed {
			r.groups[len(r.groups)-1].add(match[1], number(match[2]))
			s.used = append(s.used, s.line)
		}
	}
}

func (s *scanner) enter(next stage, line string, fields []string) {
	r := &s.current
	// A group kill names every process that it ends, the first one again.
	if next == killed && (r.stage == groupKill || (r.stage == killed && r.pid == fields[0])) {
		return
	}
	if next < r.stage || (next == r.stage && next != stats) {
		s.finish()
	}
	r.stage = next
	r.take(line, fields)
}

func (s *scanner) finish() {
	if kill := s.current.result(); kill.Process != "" || !kill.Figures.Empty() {
		kill.Process = strings.Clone(kill.Process)
		s.pieces = append(s.pieces, Piece{Kill: kill, Lines: s.used})
	}
	s.current, s.used = report{}, nil
}

func number(digits string) float64 {
	n, _ := strconv.ParseUint(digits, 10, 64) // Too many digits give the largest number.
	return float64(n)
}

// sizes returns the fields such as "rss:40KB" of a line, in bytes.
func sizes(line string) cgroup.Counters {
	found := cgroup.Counters{}
	for _, field := range sizeField.FindAllStringSubmatch(line, -1) {
		found[field[1]] = number(field[2]) * 1024
	}
	return found
}
