// Command dist builds the release archives, their checksums and the krew manifest. Run it from the
// repository's root, as `make dist` does.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	agent "github.com/caulk-dev/caulk/internal/agent/binary"
)

// A release is one platform's archive.
type release struct {
	OS, Arch string
	// Binary is the executable's name in the archive, and Archive the archive's own.
	Binary, Archive string
	Version, SHA256 string
}

func main() {
	out := flag.String("o", "dist", "the `folder` to write to")
	platforms := flag.String("platforms", "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64", "what to build for")
	flag.Parse()
	if err := run(*out, strings.Fields(*platforms)); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(out string, platforms []string) error {
	if len(platforms) == 0 {
		return errors.New("name at least one platform, such as linux/amd64")
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	extras, err := extraFiles()
	if err != nil {
		return err
	}
	var releases []release
	var checksums bytes.Buffer
	for _, platform := range platforms {
		r, err := pack(out, platform, extras)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		releases = append(releases, r)
		fmt.Fprintf(&checksums, "%s  %s\n", r.SHA256, r.Archive)
		fmt.Println(filepath.Join(out, r.Archive))
	}
	if err := os.WriteFile(filepath.Join(out, "checksums.txt"), checksums.Bytes(), 0o644); err != nil {
		return err
	}
	manifest, err := krewManifest(releases)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(out, "caulk.yaml"), manifest, 0o644)
}

// pack builds one platform's binary and writes its archive.
func pack(out, platform string, extras []file) (release, error) {
	r := release{Binary: "caulk"}
	r.OS, r.Arch, _ = strings.Cut(platform, "/")
	extension, archive := ".tar.gz", tarGz
	if r.OS == "windows" {
		r.Binary, extension, archive = "caulk.exe", ".zip", zipped
	}
	binary, err := build(r)
	if err != nil {
		return r, err
	}
	data, err := archive(append(slices.Clip(extras), file{r.Binary, 0o755, binary}))
	if err != nil {
		return r, err
	}
	r.Version, r.SHA256 = version(binary), fmt.Sprintf("%x", sha256.Sum256(data))
	r.Archive = fmt.Sprintf("caulk_%s_%s_%s%s", r.Version, r.OS, r.Arch, extension)
	return r, os.WriteFile(filepath.Join(out, r.Archive), data, 0o644)
}

// extraFiles returns what every archive has besides caulk: the documents, and the agent for any node.
func extraFiles() ([]file, error) {
	files, err := documents()
	if err != nil {
		return nil, err
	}
	for _, arch := range agent.Architectures() {
		data, err := agent.Build(context.Background(), arch)
		if err != nil {
			return nil, err
		}
		files = append(files, file{agent.Name(arch), 0o644, data})
	}
	return files, nil
}

// documents returns the README, the licence, and the licences of the embedded chart libraries.
func documents() ([]file, error) {
	licences, err := filepath.Glob("internal/report/html/third_party/*/LICENSE")
	if err != nil {
		return nil, err
	}
	var files []file
	for _, path := range append([]string{"LICENSE", "README.md"}, licences...) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files = append(files, file{strings.TrimPrefix(filepath.ToSlash(path), "internal/report/html/"), 0o644, data})
	}
	return files, nil
}

// build returns a static, stripped binary that holds no path of the machine that built it.
func build(r release) ([]byte, error) {
	folder, err := os.MkdirTemp("", "caulk-dist")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, r.Binary)
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=auto", "-ldflags=-s -w", "-o", path, "./cmd/caulk")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+r.OS, "GOARCH="+r.Arch)
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	return os.ReadFile(path)
}

// version is the one that the go command derived from the tag or the commit.
func version(binary []byte) string {
	if info, err := buildinfo.Read(bytes.NewReader(binary)); err == nil && semver.IsValid(info.Main.Version) {
		return info.Main.Version
	}
	return "v0.0.0"
}
