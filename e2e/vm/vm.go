// Package vm runs virtual machines under QEMU's software emulation. They are put together from
// packages, which are unpacked into the tools' cache and not installed.
// QEMU itself is installed only if CI is set.
package vm

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/caulk-dev/caulk/e2e/conda"
)

// withApt runs f while no other test uses apt, and with its lists in place.
func withApt(t testing.TB, f func(cache string)) {
	t.Helper()
	if _, err := exec.LookPath("apt-get"); (err != nil || runtime.GOARCH != "amd64") && os.Getenv("CI") == "" {
		t.Skip("the virtual machines are made from Debian 12's packages for amd64")
	}
	cache, err := conda.CacheDir()
	must(t, err)
	must(t, os.MkdirAll(cache, 0o755))
	lock := flock.New(filepath.Join(cache, "apt.lock"))
	must(t, lock.Lock())
	defer func() { _ = lock.Unlock() }()
	f(cache)
}

// refreshApt gets the lists of packages, where that is allowed. Old ones name files that have gone.
func refreshApt(t testing.TB) {
	t.Helper()
	if os.Getuid() == 0 && os.Getenv("CI") != "" {
		run(t, "", "apt-get", "update", "-qq")
	}
}

// installed returns the path of a program of a Debian package.
func installed(t testing.TB, name, pkg string) (path string) {
	t.Helper()
	withApt(t, func(string) {
		var err error
		if path, err = exec.LookPath(name); err == nil {
			return
		}
		if os.Getenv("CI") == "" {
			t.Skipf("this test needs %s: apt-get install %s", name, pkg)
		}
		refreshApt(t)
		run(t, "", "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-qq", "--no-install-recommends", pkg)
		path, err = exec.LookPath(name)
		must(t, err)
	})
	return path
}

// unpacked returns a folder with the files of a Debian package.
func unpacked(t testing.TB, pkg string) (dir string) {
	t.Helper()
	withApt(t, func(cache string) {
		dir = filepath.Join(cache, "debian-files-"+pkg)
		if _, err := os.Stat(dir); err == nil {
			return
		}
		refreshApt(t)
		work, err := os.MkdirTemp(cache, "unpack-")
		must(t, err)
		defer func() { _ = os.RemoveAll(work) }()
		if strings.HasPrefix(pkg, "linux-image-") { // That only depends on the kernel of the day.
			_, depends, _ := strings.Cut(run(t, "", "apt-cache", "depends", pkg), "Depends: ")
			pkg, _, _ = strings.Cut(depends, "\n")
		}
		run(t, work, "apt-get", "download", pkg)
		run(t, work, "dpkg", "-x", only(t, work, "*.deb"), "files")
		must(t, os.Rename(filepath.Join(work, "files"), dir))
	})
	return dir
}

func busybox(t testing.TB) string { return filepath.Join(unpacked(t, "busybox-static"), "bin/busybox") }

// initramfs packs a folder, and returns the archive's path.
func initramfs(t testing.TB, dir string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "initramfs")
	run(t, dir, "sh", "-c", `find . | "$0" cpio -o -H newc >"$1"`, busybox(t), path)
	return path
}

// Static builds the main package in dir, stripped and without cgo, with more variables in the environment.
func Static(t testing.TB, dir string, env ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), filepath.Base(dir))
	run(t, dir, "env", append(env, "CGO_ENABLED=0", "go", "build", "-trimpath", "-ldflags=-s -w", "-o", path)...)
	return path
}

// only returns the one file below dir that matches a pattern.
func only(t testing.TB, dir, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if len(paths) != 1 {
		t.Fatalf("want one %s in %s, and got %v (%v)", pattern, dir, paths, err)
	}
	return paths[0]
}

// put copies a file, or with a path that ends in "/." all of a folder.
func put(t testing.TB, from, to string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(to), 0o755))
	run(t, "", "cp", "-R", from, to)
}

func run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
