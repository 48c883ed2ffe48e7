// Package binary gets the agent's executable: from beside caulk's own, where a release has it, or
// else by building it with the Go that installed caulk.
package binary

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/caulk-dev/caulk"
)

// Architectures lists the GOARCH of each agent.
func Architectures() []string { return []string{"amd64", "arm64"} }

// Name is that of an agent's file in a release.
func Name(arch string) string { return "caulk-agent-linux-" + arch }

// Get returns the agent for a GOARCH. It calls building before it starts a build.
func Get(ctx context.Context, arch string, building func()) ([]byte, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil, fmt.Errorf("find caulk's own folder: %w", err)
	}
	path := filepath.Join(filepath.Dir(self), Name(arch))
	if data, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	if _, err := exec.LookPath("go"); err != nil {
		return nil, fmt.Errorf("%s is missing, and there is no go command to build it with", path)
	}
	building()
	return Build(ctx, arch)
}

// Build compiles the agent from the source that caulk carries. The modules that it needs are among caulk's own.
func Build(ctx context.Context, arch string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "caulk-agent-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := os.CopyFS(dir, caulk.AgentSource); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, Name(arch))
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-mod=readonly", "-ldflags=-s -w", "-o", path, "./cmd/caulk-agent")
	// The node may be any machine of its architecture, whatever the user builds for.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "GOAMD64=v1", "GOARM64=v8.0", "CGO_ENABLED=0", "GOWORK=off")
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("go build of the agent failed (%w): %s", err, output)
	}
	return os.ReadFile(path)
}
