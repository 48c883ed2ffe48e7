package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/read"
)

// An outputFile is the file that -o names.
type outputFile string

// check fails early, so that minutes of sampling do not end in a result that cannot be written.
// It refuses to replace evidence, unless own says that the command itself wrote it.
func (o outputFile) check(inputs []string, own ...func(content []byte) bool) error {
	if err := new(reportFormat).Set(string(o)); err == nil {
		return usageError(fmt.Errorf("-o names a file. Use --format %s, or -o ./%[1]s for a file of that name", o))
	}
	if info, err := os.Stat(string(o)); err == nil {
		if info.IsDir() {
			return fmt.Errorf("%s is a folder. Give -o a file name; caulk record saves snapshots in a folder", o)
		}
		if !info.Mode().IsRegular() {
			return nil
		}
		for _, input := range inputs {
			if other, err := os.Stat(input); err == nil && os.SameFile(info, other) {
				return usageError(fmt.Errorf("-o would overwrite the input %s. Give it another name", input))
			}
		}
	}
	if o.isStream() {
		return nil
	}
	if o.holdsEvidence(own) {
		return usageError(fmt.Errorf("-o would overwrite %s, which may be evidence. Give -o the name of a new file, or remove that one first", o))
	}
	temp, err := createBeside(o.resolved())
	if err == nil {
		err = errors.Join(temp.Close(), os.Remove(temp.Name()))
	}
	return o.explain(err)
}

// holdsEvidence guards against "-o heap-*.pb.gz", where the shell gives -o the first of the inputs. A
// file that cannot be read may hold anything.
func (o outputFile) holdsEvidence(own []func([]byte) bool) bool {
	if info, err := os.Stat(string(o)); err != nil || info.Size() == 0 {
		return false
	}
	content, err := readNamed(string(o))
	known, catalogErr := catalog.Load()
	if err != nil || catalogErr != nil {
		return true
	}
	var logPhrases []string
	for _, entry := range known.Entries() {
		logPhrases = append(logPhrases, entry.Signs.Log...)
	}
	return !isHoldersProfile(content) && !slices.ContainsFunc(own, func(is func([]byte) bool) bool { return is(content) }) &&
		read.MayBeEvidence(read.File{Name: string(o), Data: content}, logPhrases)
}

// isHoldersProfile reports whether a file is the answer of caulk holders, in pprof's format.
func isHoldersProfile(content []byte) bool {
	p, err := profile.ParseData(content)
	return err == nil && slices.ContainsFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == "retained_space" })
}

// deliver writes an answer to the file, or to stdout if none is named.
func (o outputFile) deliver(stdout io.Writer, write func(io.Writer) error) error {
	if o == "" {
		return write(stdout)
	}
	var text bytes.Buffer
	if err := write(&text); err != nil {
		return err
	}
	if err := o.write(text.Bytes()); err != nil {
		// A live answer cannot be had again, so it is not thrown away.
		return errors.Join(err, write(stdout))
	}
	return nil
}

// write replaces the file in one step, so that it holds either its old content or all of data.
func (o outputFile) write(data []byte) error {
	if o.isStream() {
		return o.explain(appendTo(string(o), data))
	}
	return o.explain(replace(o.resolved(), data))
}

// isStream reports whether the file is a device or a pipe, which must be written, not replaced.
// /dev/stdout is one even when it leads to a regular file.
func (o outputFile) isStream() bool {
	if o == "/dev/stdout" || o == "/dev/stderr" || filepath.Dir(string(o)) == "/dev/fd" {
		return true
	}
	info, err := os.Stat(string(o))
	return err == nil && !info.Mode().IsRegular()
}

// resolved follows symbolic links, so that a link stays a link.
func (o outputFile) resolved() string {
	if path, err := filepath.EvalSymlinks(string(o)); err == nil {
		return path
	}
	return string(o)
}

func (o outputFile) explain(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w. Give -o a file in a folder that you can write to", o, err)
}

func createBeside(path string) (*os.File, error) {
	return os.CreateTemp(filepath.Dir(path), ".caulk-*")
}

// replace keeps the mode of a file that exists. A new one is private, as a recording is.
func replace(path string, data []byte) error {
	temp, err := createBeside(path)
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if info, statErr := os.Stat(path); statErr == nil {
		_ = temp.Chmod(info.Mode().Perm()) // Some file systems have no modes.
	}
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

func appendTo(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
