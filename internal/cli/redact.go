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
	"strings"

	"github.com/spf13/cobra"

	"github.com/caulk-dev/caulk/internal/bundle"
	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/read"
	"github.com/caulk-dev/caulk/internal/redact"
	"github.com/caulk-dev/caulk/internal/units"
)

type redactCommand struct {
	streams              Streams
	output, key, restore string
	options              redact.Options
	// with holds the flags that add to the evidence, as they do for a diagnosis.
	with diagnoseCommand
}

func newRedact(streams Streams) *cobra.Command {
	c := &redactCommand{streams: streams, with: diagnoseCommand{streams: streams}}
	cmd := &cobra.Command{
		Use:   "redact SOURCE... -o BUNDLE",
		Short: "Make a bundle of evidence that is fit to share",
		Long: `Make a bundle that gives the same diagnosis, but holds none of your names.

A SOURCE is a file, a folder or a recording, or - for standard input. Names from the
standard library, well-known libraries and known metrics stay. Any other is replaced by
a random alias or dropped. What stays is printed, for whoever must approve it.

The key to the aliases goes in a file beside the bundle. Keep it to yourself: with
--restore KEY [FILE], it turns an answer in text or JSON back into your names.`,
		Example: `  caulk redact recording -o bundle.zip
  caulk redact recording --healthy fine-pod --limit 2Gi -o bundle.zip
  caulk redact deploy/operator -n operators --prometheus http://localhost:9090 -o bundle.zip
  caulk redact fine-pod -o healthy.zip --key bundle.key
  caulk redact --restore bundle.key answer.txt`,
		RunE: job(c.run),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&c.output, "output", "o", "", "write the bundle, or the restored answer, to this `file`")
	flags.StringVar(&c.key, "key", "", "the key's `file`; one that exists is used and added to (default: the bundle's name with .key)")
	flags.StringSliceVar(&c.options.Own, "own", nil, "import path `prefixes` of your code (default: worked out from the profiles)")
	flags.StringVarP(&c.options.Container, "container", "c", "", "the `name` of the program's container, if the evidence has several")
	flags.StringVar(&c.restore, "restore", "", "put the real names from this `key` back into a file, or standard input")
	c.with.registerFigures(cmd)
	flags.StringArrayVar(&c.with.healthy.args, "healthy", nil, "a file or folder (a `source`) of a sibling that is fine; may be repeated")
	c.with.prometheus.register(cmd)
	flags.StringVarP(&c.with.scope.Namespace, "namespace", "n", "", "the `name` of the namespace of the workload whose history is read")
	for _, name := range []string{"own", "container", "namespace"} {
		completeFlag(cmd, name, cobra.ShellCompDirectiveNoFileComp)
	}
	return cmd
}

func (c *redactCommand) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("restore") {
		return c.runRestore(cmd, args)
	}
	from, healthy, err := c.parseSources(args)
	if err != nil {
		return usageError(err)
	}
	if err := c.check(slices.Concat(from.paths, healthy.paths)); err != nil {
		return err
	}
	key, existed, err := c.openKey()
	if err != nil {
		return err
	}
	if c.with.known, err = catalog.Load(); err != nil {
		return err
	}
	found, leftOut, err := c.read(cmd.Context(), from, healthy)
	if err != nil {
		return err
	}
	redacted, account := redact.Redact(found, c.with.known, key, c.options)
	var zipped bytes.Buffer
	if err := bundle.Write(&zipped, bundle.Bundle{KeyID: key.ID(), Evidence: redacted}); err != nil {
		return fmt.Errorf("cannot make %s: %w", c.output, err)
	}
	// The key comes first, so that there is never a bundle without one.
	if err := c.saveKey(key, existed); err != nil {
		return err
	}
	if err := outputFile(c.output).write(zipped.Bytes()); err != nil {
		return err
	}
	return c.report(account, leftOut, zipped.Len(), existed)
}

// check settles the names of the outputs, and fails before any reading if they cannot be written.
func (c *redactCommand) check(inputs []string) error {
	switch {
	case c.output == "" || c.output == "-" || outputFile(c.output).isStream() && !isFolder(c.output):
		return usageError(errors.New("the bundle needs a file, with its key beside it. Give one as -o bundle.zip"))
	case slices.Contains(c.options.Own, ""):
		return usageError(errors.New("--own has an empty prefix. Give an import path, such as example.com/operator"))
	}
	if c.key == "" {
		c.key = strings.TrimSuffix(c.output, ".zip") + ".key"
	}
	if samePath(c.key, c.output) {
		return usageError(errors.New("the key and the bundle would be one file. Give --key another name"))
	}
	if err := refuseToReplaceKey(c.output); err != nil {
		return err
	}
	return outputFile(c.output).check(inputs, c.madeWithKey)
}

// madeWithKey reports whether a file is a bundle of the same key, which running again may replace.
func (c *redactCommand) madeWithKey(content []byte) bool {
	key, err := loadKey(c.key)
	loader := read.NewLoader()
	loader.AddFile(read.File{Name: c.output, Data: content})
	return err == nil && loader.KeyID() == key.ID()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func samePath(a, b string) bool {
	whole := func(path string) string {
		path, _ = filepath.Abs(filepath.Join(outputFile(filepath.Dir(path)).resolved(), filepath.Base(path)))
		return outputFile(path).resolved()
	}
	return whole(a) == whole(b)
}

// refuseToReplaceKey guards against an -o that names a key, which cannot be made again.
func refuseToReplaceKey(output string) error {
	if outputFile(output).isStream() {
		return nil
	}
	if _, err := loadKey(output); err == nil {
		return usageError(fmt.Errorf("-o would overwrite the key %s. Give it another name", output))
	}
	return nil
}

func loadKey(path string) (*redact.Key, error) {
	data, err := readNamed(path)
	if err != nil {
		return nil, err
	}
	key, err := redact.ParseKey(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

func (c *redactCommand) openKey() (key *redact.Key, existed bool, err error) {
	key, err = loadKey(c.key)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return redact.NewKey(), false, nil
	case err != nil:
		return nil, true, fmt.Errorf("%w. It was left as it is; for a new key, give --key another name", err)
	}
	return key, true, nil
}

// saveKey only ever adds to a key. It holds a lock file, and looks at the key again under it, so
// that two runs at once cannot lose each other's aliases.
func (c *redactCommand) saveKey(key *redact.Key, existed bool) error {
	path := outputFile(c.key).resolved()
	failed := func(err error) error {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return fmt.Errorf("cannot write the key %s: %w. No bundle was written; give --key a file in a folder that you can write to", c.key, err)
	}
	data, err := key.Marshal()
	if err != nil {
		return failed(err)
	}
	// The lock is also the new content, which is private whatever the mode of the old.
	lock, err := os.OpenFile(path+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("another caulk redact is writing %s. Run this one again; if there is no other, remove %s.lock", c.key, path)
	} else if err != nil {
		return failed(err)
	}
	_, err = lock.Write(data)
	if err = errors.Join(err, lock.Sync(), lock.Close()); err != nil {
		err = failed(err)
	} else if saved, loadErr := loadKey(path); (existed || !errors.Is(loadErr, fs.ErrNotExist)) && (loadErr != nil || !key.Covers(saved)) {
		err = fmt.Errorf("the key %s changed while the evidence was read. No bundle was written; run this again", c.key)
	} else if err = os.Rename(lock.Name(), path); err != nil {
		err = failed(err)
	}
	if err != nil {
		_ = os.Remove(lock.Name())
	}
	return err
}

func (c *redactCommand) runRestore(cmd *cobra.Command, args []string) error {
	switch {
	case c.restore == "":
		return usageError(errors.New("--restore is empty. Give it the .key file that was written beside the bundle"))
	case len(args) > 1:
		return usageError(errors.New("--restore takes one answer. Give one file, or - for standard input"))
	case c.key != "" || c.options.Container != "" || len(c.options.Own) > 0:
		return usageError(errors.New("--key, --own and -c are for making a bundle. Leave them out with --restore"))
	case slices.ContainsFunc([]string{"observed", "limit", "healthy", "prometheus"}, cmd.Flags().Changed):
		return usageError(errors.New("--restore reads no evidence. Give it only a key and an answer"))
	}
	key, err := loadKey(c.restore)
	if err != nil {
		return err
	}
	toFile := c.output != "" && c.output != "-"
	if toFile {
		if err := errors.Join(refuseToReplaceKey(c.output), outputFile(c.output).check(args)); err != nil {
			return err
		}
	}
	var answer []byte
	if len(args) == 0 || args[0] == "-" {
		answer, err = readLimited(c.streams.In, "standard input")
	} else {
		answer, err = readNamed(args[0])
	}
	if err != nil {
		return err
	}
	restored, err := key.Restore(string(answer))
	switch {
	case err != nil:
		return err
	case restored.Unknown > 0 && restored.Known == 0:
		return fmt.Errorf("%s has none of the answer's aliases. Give the key that was written with that bundle", c.restore)
	case restored.Unknown > 0:
		say(c.streams.Err, fmt.Sprintf("warning: %s does not have %d of the aliases, which were left as they are", c.restore, restored.Unknown))
	case restored.Known == 0:
		say(c.streams.Err, "warning: the answer holds no alias, so nothing was changed")
	}
	if toFile {
		return outputFile(c.output).write([]byte(restored.Text))
	}
	_, err = io.WriteString(c.streams.Out, restored.Text)
	return err
}

func readNamed(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; check the path", path, errors.Unwrap(err))
	}
	defer file.Close()
	return readLimited(file, path)
}

func readLimited(r io.Reader, name string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxStdin+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	case len(data) > maxStdin:
		return nil, fmt.Errorf("%s is larger than the limit of %s. Give only a key, or an answer", name, units.Bytes(maxStdin))
	}
	return data, nil
}
