package read

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/cgroup"
	"github.com/caulk-dev/caulk/internal/read/manifest"
	"github.com/caulk-dev/caulk/internal/read/proc"
)

const severalReadings = "holds several readings, and only the last was used; save each in a file of its own"

// parseNamedCgroup reads a cgroup's file that its name gives away. A log may be called cpu-max.txt, and
// a file may hold the command that printed it.
func parseNamedCgroup(d *document) (*part, error) {
	kind, empty := cgroupFile(d.file), strings.TrimSpace(d.text) == ""
	if kind != cgroup.Unknown && (kind != cgroup.Other || empty || kernelFileName.MatchString(filepath.Base(d.file))) {
		if p, err := parseCgroup(kind, d.text); err == nil {
			return p, nil
		}
	}
	return nil, errUnknown
}

func parseNamedManifest(d *document) (*part, error) {
	if slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(d.file)) {
		if p, err := parseManifest(d.text); err == nil {
			return p, nil
		}
	}
	return nil, errUnknown
}

// kernelFileName is a name as the kernel gives it, with no words added.
var kernelFileName = regexp.MustCompile(`^[a-z]+\.[\w.]+$|^[\d_-]+[a-z]+\.[a-z_.]+$|^notify_on_release$`)

// parseDoubtful reads a file in which no piece was found. The reader of a format accepts more, or can
// say what is wrong, when it has the whole file.
func parseDoubtful(kind cgroup.File, text string) (*part, error) {
	for _, parse := range [...]func(string) (*part, error){parseManifest, parseStatus, parseSmaps} {
		if p, err := parse(text); !errors.Is(err, errUnknown) {
			return p, err
		}
	}
	return parseCgroup(kind, text)
}

func figuresPart(format Format, figures evidence.Figures) *part {
	return &part{Summary: Summary{Format: format, Figures: figures}}
}

// unusedPart is a file that is as it should be, and gives nothing.
func unusedPart(why string) *part {
	return &part{Summary: Summary{Format: FormatUnused}, doubts: []string{why}}
}

func (p *part) doubtIf(condition bool, doubt string) *part {
	if condition {
		p.doubts = append(p.doubts, doubt)
	}
	return p
}

func parseManifest(text string) (*part, error) {
	m, ok := manifest.Parse(text)
	switch {
	case !ok:
		return nil, errUnknown
	case len(m.Containers) > 0:
		return &part{Summary: Summary{Format: FormatManifest}, containers: m.Containers, warnings: m.Warnings}, nil
	case len(m.Warnings) > 0:
		return nil, errors.New(m.Warnings[0].Message)
	}
	return unusedPart("the manifest holds no Pod, Deployment or other workload; save one with kubectl get pod NAME -o yaml"), nil
}

func parseStatus(text string) (*part, error) {
	status, ok := proc.ParseStatus(text)
	switch {
	case !ok:
		return nil, errUnknown
	case status.Figures.Empty() && status.Exited:
		return unusedPart("the process had exited, so its status has no memory figures; save it while the process runs"), nil
	case status.Figures.Empty():
		return nil, errors.New("this is a process's status without its VmRSS and Rss lines; save the whole of /proc/PID/status")
	case slices.Contains([]string{"cat", "cp", "grep"}, status.Name):
		return nil, fmt.Errorf("this is the status of %s itself, as /proc/self gives; save /proc/PID/status with the program's PID", status.Name)
	}
	p := figuresPart(FormatStatus, status.Figures)
	p.pid = status.PID
	return p, nil
}

func parseSmaps(text string) (*part, error) {
	smaps, ok := proc.ParseSmaps(text)
	format := FormatSmaps
	switch {
	case !ok:
		return nil, errUnknown
	case smaps.Partial:
		return nil, errors.New("this is only a part of a process's smaps, whose sum would mislead; save /proc/PID/smaps_rollup")
	case smaps.Rollup:
		format = FormatRollup
	}
	return figuresPart(format, smaps.Figures).doubtIf(smaps.Repeated, severalReadings), nil
}

// cgroupFile tells a cgroup file by its name, or by its folder's in memory.current/1.txt.
func cgroupFile(file string) cgroup.File {
	base := filepath.Base(file)
	kind := cgroup.Named(base)
	if own := tokenise(base); kind == cgroup.Unknown && len(own) > 0 && len(own) == len(numbers(own)) && !kernelName.MatchString(base) {
		return cgroup.Named(filepath.Base(filepath.Dir(file)))
	}
	return kind
}

var cgroupFormats = map[cgroup.File]Format{
	cgroup.UsageFile: FormatUsage, cgroup.LimitFile: FormatLimit, cgroup.KernelFile: FormatKernel, cgroup.ProcsFile: FormatProcs,
}

func parseCgroup(kind cgroup.File, text string) (*part, error) {
	// memory.events.local has the keys of memory.events, so only memory.stat overrules a name.
	if p := parseCounters(text); p != nil && (kind == cgroup.Unknown || p.Format == FormatStat) {
		return p, nil
	}
	if kind == cgroup.Unknown {
		if _, ok := cgroup.Number(text); ok {
			return nil, errors.New("this is a bare number, and its name does not say of what; name it after its cgroup file, " +
				"as in memory.current-1.txt or memory.max")
		}
		return nil, errUnknown
	}
	figures, err := kind.Parse(text)
	switch {
	case err != nil:
		return nil, err
	case figures.Empty():
		return unusedPart(noFigures), nil
	}
	return figuresPart(cgroupFormats[kind], figures), nil
}

const noFigures = "this cgroup file does not say where the memory is; save memory.stat, with memory.current or memory.usage_in_bytes"

// parseCounters reads memory.stat, memory.events or memory.oom_control, or returns nil.
func parseCounters(text string) *part {
	stat := cgroup.ParseStat(text)
	if stat.Read <= stat.Skipped {
		return nil
	}
	figures, format := stat.Counters.Figures(), FormatStat
	var events evidence.Figures
	if kills, ok := figures.Get(evidence.OOMKills); ok {
		events.Set(evidence.OOMKills, kills)
	}
	_, oldControl := stat.Counters["under_oom"] // It has no oom_kill before Linux 4.13.
	switch {
	case figures.Empty() && oldControl:
		return unusedPart(noFigures)
	case figures.Empty():
		return nil
	case figures == events:
		format = FormatEvents
	}
	return figuresPart(format, figures).doubtIf(stat.Repeated, severalReadings).
		doubtIf(stat.Skipped > 0, fmt.Sprintf("skipped lines that are not of %s: %d", format, stat.Skipped))
}
