// Package conda installs pinned programs from conda-forge, with micromamba, for
// tests to run.
//
// Each package gets a folder of its own under $CAULK_TOOLS, or else under caulk
// in $XDG_CACHE_HOME or ~/.cache, and stays there for later runs.
package conda

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

// completeMark is written last. An environment's files hold its own path, so it
// cannot be built elsewhere and renamed into place.
const completeMark = ".complete"

var errNoMicromamba = errors.New("micromamba is not on PATH: install it (https://mamba.readthedocs.io) and run the tests again")

// Program returns the path of the program called name in one version of a
// package, which it installs if need be. Any number of tests and test binaries
// may call it at once.
//
// If the package is missing and so is micromamba, the test is skipped, or fails
// if CI is set.
func Program(t testing.TB, pkg, version, name string) string {
	t.Helper()
	prefix, err := install(pkg, version)
	if errors.Is(err, errNoMicromamba) && os.Getenv("CI") == "" {
		t.Skipf("this test needs %s %s from conda-forge, and %v", pkg, version, err)
	}
	if err != nil {
		t.Fatalf("install %s %s from conda-forge: %v", pkg, version, err)
	}
	path := filepath.Join(prefix, "bin", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s %s has no program %s; if it should, remove %s and try again: %v", pkg, version, name, prefix, err)
	}
	return path
}

// install returns the folder that holds a package and its dependencies.
func install(pkg, version string) (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, pkg+"-"+version)
	if complete(prefix) {
		return prefix, nil
	}
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return "", errNoMicromamba
	}

	// One lock for all packages, because they share micromamba's own cache.
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(cache, "conda.lock"))
	if err := lock.Lock(); err != nil {
		return "", fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { _ = lock.Unlock() }()
	if complete(prefix) {
		return prefix, nil
	}

	if err := os.RemoveAll(prefix); err != nil { // what an interrupted run left
		return "", err
	}
	create := exec.Command(micromamba, "create", "--quiet", "--yes", "--prefix", prefix,
		"--override-channels", "-c", "conda-forge", pkg+"=="+version)
	if out, err := create.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", create, err, out)
	}
	return prefix, os.WriteFile(filepath.Join(prefix, completeMark), nil, 0o644)
}

func complete(prefix string) bool {
	_, err := os.Stat(filepath.Join(prefix, completeMark))
	return err == nil
}

// CacheDir is the folder that scripts/golangci-lint uses too, on every system.
func CacheDir() (string, error) {
	if dir := os.Getenv("CAULK_TOOLS"); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := os.Getenv("XDG_CACHE_HOME"); dir != "" {
		return filepath.Abs(filepath.Join(dir, "caulk"))
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set CAULK_TOOLS to a folder for programs", err)
	}
	return filepath.Join(home, ".cache", "caulk"), nil
}
