package pod

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	utilexec "k8s.io/client-go/util/exec"

	"github.com/caulk-dev/caulk/internal/collect"
	"github.com/caulk-dev/caulk/internal/units"
)

//go:embed files.sh
var script string

const (
	statusFile = "status"
	// separator is a file that reads "Linux" everywhere. cat prints it between the others.
	separator = "/proc/sys/kernel/ostype"
	// maxOutput holds the status of some 500 processes.
	maxOutput = units.MiB
	// commLength is where the kernel cuts a process's name.
	commLength = 15
)

// cgroup.procs is not among these, since it would count the command that reads it.
func v2Files() []string {
	return []string{"memory.stat", "memory.current", "memory.max", "memory.events"}
}

func v1Files() []string {
	return []string{"memory.stat", "memory.usage_in_bytes", "memory.limit_in_bytes", "memory.kmem.usage_in_bytes", "memory.oom_control"}
}

// An insider reads the cgroup and /proc files from inside a container, with one exec a sample.
type insider struct {
	noShell bool
}

var (
	noExecutable = regexp.MustCompile(`(?i)executable file .*not found`)
	notFound     = regexp.MustCompile(noExecutable.String() + `|no such file or directory|exit code 12[67]$`)
)

func (in *insider) read(ctx context.Context, a *api, c container) ([]collect.File, *fault) {
	if !in.noShell {
		output, f := run(ctx, a, c, slices.Concat([]string{"sh", "-c", script, "caulk"}, v2Files(), v1Files()[1:]))
		if f == nil {
			return keep(c, splitShell(output))
		}
		if in.noShell = f.lasting && f.status == 0; !in.noShell {
			return nil, f
		}
	}
	paths, command := catPaths(), []string{"cat"}
	for _, file := range paths {
		command = append(command, file, separator)
	}
	output, f := run(ctx, a, c, command)
	if f != nil {
		return nil, f
	}
	var files []collect.File
	if parts := strings.Split(output, "Linux\n"); len(parts) == len(paths)+1 {
		for i, file := range paths {
			if parts[i] != "" && (path.Base(file) != statusFile || !sharesProcesses(c)) {
				files = append(files, collect.File{Name: path.Base(file), Data: []byte(parts[i])})
			}
		}
	}
	return keep(c, files)
}

func catPaths() (paths []string) {
	for _, name := range v2Files() {
		paths = append(paths, "/sys/fs/cgroup/"+name)
	}
	for _, name := range v1Files() {
		paths = append(paths, "/sys/fs/cgroup/memory/"+name)
	}
	return append(paths, "/proc/1/status")
}

// run returns what a command printed. That it could not read every file is no fault.
func run(ctx context.Context, a *api, c container, command []string) (string, *fault) {
	request := podCall("create", c.pod, "exec")
	request.query = url.Values{"container": {c.spec.Name}, "command": command, "stdout": {"true"}, "stderr": {"true"}}
	var output, complaints capped
	status, err := a.execute(ctx, request, &output, &complaints)
	exit, exited := errors.AsType[utilexec.CodeExitError](err)
	// containerd makes a missing command an error. CRI-O passes on what runc or crun printed, and its exit code.
	missing := exited && noExecutable.MatchString(output.kept.String()+complaints.kept.String())
	switch {
	case err == nil, exited && exit.Code == 1 && output.kept.Len() > 0 && !missing:
		return output.kept.String(), nil
	case status != 0, errors.Is(err, context.DeadlineExceeded):
		return "", a.fault(request, status, err)
	case missing, notFound.MatchString(err.Error()):
		return "", &fault{
			cause: "the image has no sh or cat, as is usual for a distroless one",
			next:  "The node's figures are used, if the role allows.", lasting: true,
		}
	}
	// The runtime's error is left out: it holds IDs that differ every time.
	return "", &fault{
		cause: "exec failed in container " + c.spec.Name,
		next:  "See why with kubectl exec " + c.pod.Name + " -n " + c.pod.Namespace + " -c " + c.spec.Name + " -- cat /proc/1/status.",
	}
}

// capped drops what comes after maxOutput.
type capped struct{ kept bytes.Buffer }

func (c *capped) Write(data []byte) (int, error) {
	c.kept.Write(data[:min(len(data), maxOutput-c.kept.Len())])
	return len(data), nil
}

// splitShell reads what the script printed. A name that was not asked for is ignored.
func splitShell(output string) (files []collect.File) {
	for _, part := range strings.Split("\n"+output, "\n==> ")[1:] {
		name, text, _ := strings.Cut(part, "\n")
		if text != "" && slices.Contains(slices.Concat(v2Files(), v1Files(), []string{statusFile}), name) {
			files = append(files, collect.File{Name: name, Data: []byte(strings.TrimSuffix(text, "\n") + "\n")})
		}
	}
	return files
}

// keep returns the cgroup's files and the main process's status.
func keep(c container, all []collect.File) ([]collect.File, *fault) {
	var files, processes []collect.File
	for _, file := range all {
		if file.Name == statusFile {
			processes = append(processes, file)
		} else if !hasFile(files, file.Name) {
			files = append(files, file)
		}
	}
	// The root of cgroup v2, which is the whole node, has a memory.stat but no usage.
	if !hasFile(files, "memory.current") && !hasFile(files, "memory.usage_in_bytes") {
		return nil, &fault{
			cause: "container " + c.spec.Name + " does not see its own cgroup in /sys/fs/cgroup",
			next:  "The node's figures are used, if the role allows.", lasting: true,
		}
	}
	if status, ok := mainProcess(c, processes); ok {
		files = append(files, status)
	}
	return files, nil
}

func hasFile(files []collect.File, name string) bool {
	return slices.ContainsFunc(files, func(f collect.File) bool { return f.Name == name })
}

func sharesProcesses(c container) bool {
	return c.pod.Spec.HostPID || c.pod.Spec.ShareProcessNamespace != nil && *c.pod.Spec.ShareProcessNamespace
}

// mainProcess picks the Go program from a container's processes, or none if that is in doubt:
// another's status would make its heap look like native memory, or hide some. An init such as tini,
// a shell and the pause process have one thread, and a Go program never does.
func mainProcess(c container, processes []collect.File) (collect.File, bool) {
	processes = slices.DeleteFunc(processes, func(p collect.File) bool { return statusField(p, "Threads") == "1" })
	words := strings.Fields(strings.Join(slices.Concat(c.spec.Command, c.spec.Args), " "))
	for _, fits := range []func(collect.File) bool{
		func(collect.File) bool { return true },
		func(p collect.File) bool {
			return slices.ContainsFunc(words, func(word string) bool {
				name := path.Base(word)
				return name[:min(len(name), commLength)] == statusField(p, "Name")
			})
		},
		func(p collect.File) bool { return statusField(p, "Pid") == "1" },
	} {
		if fitting := slices.DeleteFunc(slices.Clone(processes), func(p collect.File) bool { return !fits(p) }); len(fitting) == 1 {
			return fitting[0], true
		}
	}
	return collect.File{}, false
}

func statusField(status collect.File, name string) string {
	_, rest, _ := strings.Cut("\n"+string(status.Data), "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}
