package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// run runs a program in a folder, with more environment, and returns its standard output.
func run(t *testing.T, folder string, env []string, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = folder, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// diagnosesElsewhere checks that a binary needs nothing of the checkout.
func diagnosesElsewhere(t *testing.T, binary string) {
	t.Helper()
	folder := t.TempDir()
	if err := os.CopyFS(filepath.Join(folder, "recording"), os.DirFS(filepath.Join(harness.Root(t), "examples", "tracer-provider"))); err != nil {
		t.Fatal(err)
	}
	if out := run(t, folder, nil, binary, "diagnose", "recording"); !strings.HasPrefix(out, "LEAK") || !strings.Contains(out, "newTracer") {
		t.Errorf("the diagnosis is:\n%s", out)
	}
	if out := run(t, folder, nil, binary, "diagnose", "recording", "--format", "html"); !strings.Contains(out, "uPlot") {
		t.Error("the HTML report lacks its chart library")
	}
}

func TestGoInstallFromAClone(t *testing.T) {
	bin := t.TempDir()
	if !strings.Contains(harness.Readme(t), "go install ./cmd/caulk") {
		t.Error("the README gives another command")
	}
	run(t, harness.Root(t), []string{"GOBIN=" + bin}, "go", "install", "./cmd/caulk")
	diagnosesElsewhere(t, filepath.Join(bin, "caulk"))
}

// The module's URL is mapped to a repository made here, and its dependencies come from the module
// cache, so nothing is fetched.
func TestGoInstallFromAGitURL(t *testing.T) {
	const module = "github.com/caulk-dev/caulk"
	root, repository, bin := harness.Root(t), t.TempDir(), t.TempDir()
	git := []string{"GIT_DIR=" + repository, "GIT_CONFIG_GLOBAL=" + os.DevNull}
	for _, role := range []string{"AUTHOR", "COMMITTER"} { // the same files then make the same version
		git = append(git, "GIT_"+role+"_NAME=test", "GIT_"+role+"_EMAIL=test@example.com", "GIT_"+role+"_DATE=2026-01-01T00:00:00Z")
	}
	run(t, root, git, "git", "init", "--quiet", "--bare", "--initial-branch=main")
	git = append(git, "GIT_WORK_TREE="+root)
	run(t, root, git, "git", "add", "go.mod", "go.sum", "source.go", "cmd", "internal")
	run(t, root, git, "git", "commit", "--quiet", "--message=Test")
	commit := strings.TrimSpace(run(t, root, git, "git", "rev-parse", "HEAD"))

	run(t, root, nil, "go", "mod", "download")
	cache := strings.TrimSpace(run(t, root, nil, "go", "env", "GOMODCACHE"))
	run(t, t.TempDir(), []string{
		"GOBIN=" + bin, "GOPRIVATE=" + module, "GOSUMDB=off", "GOPROXY=file://" + cache + "/cache/download",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", module+"/cmd/caulk@"+commit)
	diagnosesElsewhere(t, filepath.Join(bin, "caulk"))
}

func TestTheArchiveMatchesItsChecksumAndRuns(t *testing.T) {
	dist, unpacked := t.TempDir(), t.TempDir()
	archive := strings.TrimSpace(run(t, harness.Root(t), nil, "go", "run", "./scripts/dist", "-o", dist, "-platforms", runtime.GOOS+"/"+runtime.GOARCH))
	run(t, dist, nil, "sha256sum", "--check", "checksums.txt")
	sum, _, _ := strings.Cut(run(t, dist, nil, "sha256sum", archive), " ")
	manifest, err := os.ReadFile(filepath.Join(dist, "caulk.yaml"))
	if err != nil || !strings.Contains(string(manifest), sum) || !strings.Contains(string(manifest), filepath.Base(archive)) {
		t.Errorf("the krew manifest does not name the archive (%v):\n%s", err, manifest)
	}
	run(t, unpacked, nil, "tar", "-xzf", archive)
	diagnosesElsewhere(t, filepath.Join(unpacked, "caulk"))
	for _, arch := range []string{"amd64", "arm64"} {
		if info := run(t, unpacked, nil, "go", "version", "-m", "caulk-agent-linux-"+arch); !strings.Contains(info, "GOARCH="+arch) {
			t.Errorf("the agent for %s is:\n%s", arch, info)
		}
	}
}
