package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"github.com/caulk-dev/caulk/internal/collect/endpoint"
	"github.com/caulk-dev/caulk/internal/collect/workload"
	"github.com/caulk-dev/caulk/internal/read"
	"github.com/caulk-dev/caulk/internal/units"
)

// maxStdin is far more than any profile, and stops an endless pipe.
const maxStdin = 256 * units.MiB

// readingMemory makes the GC collect sooner while a large file is read. It would otherwise let garbage
// grow to the size of the file's copies.
const readingMemory = 640 * units.MiB

// evidenceGCPercent holds once several files are read. They leave little garbage, so collecting sooner
// costs little, and the default would double the memory that a long series takes.
const evidenceGCPercent = 40

// sources are the arguments that say where the evidence is.
type sources struct {
	paths []string
	stdin bool
	// url and pid, or else pod, are the running program, if there is one.
	url string
	pod *workload.Ref
	pid processID
}

func (s sources) isLive() bool  { return s.url != "" || s.pod != nil || s.pid != 0 }
func (s sources) isEmpty() bool { return len(s.paths) == 0 && !s.stdin && !s.isLive() }

func splitSources(args []string) (sources, error) {
	var s sources
	for _, arg := range args {
		switch {
		case arg == "-":
			s.stdin = true
		case !namesProgram(arg) && !namesPod(arg):
			s.paths = append(s.paths, arg)
		case s.pod != nil, s.url != "" && namesPod(arg):
			return s, errors.New("only one program can be sampled. If the other is a sibling, give it as --healthy")
		case namesPod(arg):
			ref, err := workload.Parse(arg)
			if err != nil {
				return s, fmt.Errorf("there is no file %s, and %w", arg, err)
			}
			s.pod = &ref
		case s.url != "":
			return s, errors.New("only one URL can be sampled. If the other serves the metrics, give it as --target-metrics; if it is a sibling, as --healthy")
		default:
			s.url = arg
		}
	}
	return s, nil
}

// namesProgram is true of a bare host:port too, unless a file has that name, so that it gets the
// hint about its scheme.
func namesProgram(arg string) bool {
	if _, isHost := endpoint.BareHost(arg); isHost {
		_, err := os.Lstat(arg)
		return err != nil
	}
	return isURL(arg)
}

// namesPod is true of KIND/NAME, unless a file has that name.
func namesPod(arg string) bool {
	_, err := os.Lstat(arg)
	return err != nil && workload.IsRef(arg)
}

func (s sources) readFiles(loader *read.Loader, stdin io.Reader) error {
	if (len(s.paths) > 1 || slices.ContainsFunc(s.paths, isFolder)) && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(evidenceGCPercent)
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), readingMemory)))
	for _, path := range s.paths {
		if err := loader.AddPath(path); err != nil {
			return err
		}
	}
	if !s.stdin {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(stdin, maxStdin+1))
	if err != nil {
		return fmt.Errorf("cannot read standard input: %w", err)
	}
	if len(data) > maxStdin {
		return fmt.Errorf("standard input is larger than the limit of %s for one file. Pipe in only the part that matters", units.Bytes(maxStdin))
	}
	loader.AddFile(read.File{Name: "standard input", Data: data})
	return nil
}
