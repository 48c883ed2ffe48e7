package install

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/caulk-dev/caulk/e2e/harness"
)

func TestTheReadmeShowsTheRealOutputOfItsExample(t *testing.T) {
	_, rest, _ := strings.Cut(harness.Readme(t), "\n$ go ")
	transcript, _, _ := strings.Cut(rest, "```")
	command, want, _ := strings.Cut(transcript, "\n")
	if got := run(t, harness.Root(t), nil, "go", strings.Fields(command)...); got != want {
		t.Errorf("go %s prints:\n%s\nThe README has:\n%s", command, got, want)
	}
}

// The commands that need a cluster or Prometheus are run by the tests that start those.
func TestTheReadmesCommandsRun(t *testing.T) {
	lab, folder := harness.StartLab(t, "unpruned-map"), t.TempDir()
	for name, text := range map[string]string{"go.mod": "module example.com/new\n\ngo 1.26\n", "main.go": "package main\n\nfunc main() {}\n"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	here := strings.NewReplacer("http://localhost:6060", lab.PprofURL, "4242", strconv.Itoa(lab.PID()), "--for 2m", "--for 2s", "--for 1d", "--for 2s")
	commands := harness.ReadmeCommands(t)
	if len(commands) == 0 {
		t.Fatal("the README has no commands")
	}
	for _, command := range commands {
		switch args := strings.Fields(here.Replace(command))[1:]; {
		case strings.Contains(command, "deploy/") || strings.Contains(command, "--prometheus"):
		case args[0] == "verify":
			// Nothing was fixed in between.
			args[1] = filepath.Join(folder, args[1])
			if result := harness.Run(t, args...); result.ExitCode != 3 {
				t.Errorf("%s: exit code %d\n%s%s", command, result.ExitCode, result.Stdout, result.Stderr)
			}
		default:
			run(t, folder, nil, harness.CaulkBinary(t), args...)
		}
	}
}
