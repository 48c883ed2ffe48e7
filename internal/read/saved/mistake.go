package saved

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

const saveHeap = "curl -o heap.pb.gz 'http://HOST:PORT/debug/pprof/heap?gc=1'"

var (
	errRedirected = errors.New("this binary profile was ruined by being saved as text, which PowerShell's > and | do; " +
		"save it again with curl.exe -o heap.pb.gz 'http://HOST:PORT/debug/pprof/heap?gc=1', " +
		"or run the same redirect in cmd.exe")
	errTerminal = errors.New("this gzip file was ruined by having each LF turned into CRLF, which kubectl exec -t and " +
		"docker exec -t do; save it again without -t")
	errSnapshot = errors.New("this is a snapshot of a heap, which is read only from a file of its own; unpack or save it, and give that")
	errTrace    = errors.New("this is an execution trace, which does not show memory in use; save a heap profile with: " + saveHeap)
	errGraph    = errors.New("this is an SVG picture, such as pprof's graph, which caulk does not read; " +
		"give the profile that it was drawn from, or the text of: go tool pprof -top PROFILE")

	// reencodedGzip is gzip's 1F 8B 08 after a code page has read the 8B, or made it "?" or U+FFFD.
	// A double-byte code page takes the 08 with it, and leaves the flags, which are 0.
	reencodedGzip = regexp.MustCompile(`^\x1f(\?|[^\x00-\x7f]{1,3})?[\x08\x00]`)
	svgStart      = regexp.MustCompile(`(?s)^\s*((<\?xml[^>]*>|<!DOCTYPE svg[^>]*>|<!--.*?-->)\s*)*<svg[\s>]`)
)

// signatures are how the files start that people attach in place of evidence. A ? stands for any byte.
var signatures = []struct {
	start, format string
	explain       func(format string) error
}{
	{"\x89PNG\r", "PNG", picture},
	{"\xff\xd8\xff", "JPEG", picture},
	{"GIF87a", "GIF", picture},
	{"GIF89a", "GIF", picture},
	{"RIFF????WEBP", "WebP", picture},
	{"BM????\x00\x00\x00\x00", "BMP", picture},
	{"\x00???ftyphei", "HEIC", picture},
	{"\x00???ftypmif1", "HEIC", picture},
	{"\x00???ftypavif", "AVIF", picture},
	{"II*\x00\x08", "TIFF", picture},
	{"MM\x00*\x00", "TIFF", picture},
	{"%PDF-", "a PDF", document},
	{`{\rtf`, "a rich text (RTF)", document},
	{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an office", document},
	{"caulk heap\n\x00", "", func(string) error { return errSnapshot }},
	{"go 1.?? trace\x00", "", func(string) error { return errTrace }},
	{"7z\xbc\xaf\x27\x1c", "7-Zip", otherArchive},
	{"Rar!\x1a\x07", "RAR", otherArchive},
	{"\xfd7zXZ\x00", "xz", otherArchive},
	{"\x28\xb5\x2f\xfd", "zstd", otherArchive},
	{"BZh?1AY&SY", "bzip2", otherArchive},
}

func picture(format string) error {
	return fmt.Errorf("this is a picture (%s), such as a screenshot, which caulk cannot read; "+
		"paste the text itself, give a graph's figures with --observed 250MiB..1.3GiB/4w --limit 2Gi, "+
		"or save a heap profile with: %s", format, saveHeap)
}

func document(format string) error {
	return fmt.Errorf("this is %s document, which caulk cannot read; "+
		"copy its text into a plain text file, or give the files that it was made from", format)
}

func otherArchive(format string) error {
	return fmt.Errorf("this is packed with %s, and caulk opens only zip, tar and gzip; unpack it and give what it holds", format)
}

// mistake names content that is recognisable but is not evidence. Its start is given decoded as well.
func mistake(data []byte, decoded string) error {
	for _, s := range signatures {
		if startsLike(data, s.start) {
			return s.explain(s.format)
		}
	}
	switch {
	case isOffice(data):
		return document("an office")
	case isGzip(data):
		if wentThroughTerminal(data) {
			return errTerminal
		}
	case reencodedGzip.MatchString(decoded):
		return errRedirected
	case svgStart.MatchString(decoded):
		return errGraph
	}
	return nil
}

func startsLike(data []byte, pattern string) bool {
	if len(data) < len(pattern) {
		return false
	}
	for i := range len(pattern) {
		if pattern[i] != '?' && pattern[i] != data[i] {
			return false
		}
	}
	return true
}

// isOffice tells a document that is a zip file inside from an archive, by its first entry.
func isOffice(data []byte) bool {
	const nameLengthAt, nameAt = 26, 30
	if !bytes.HasPrefix(data, []byte(zipEntry)) || len(data) < nameAt {
		return false
	}
	rest := data[nameAt:]
	name := string(rest[:min(len(rest), int(binary.LittleEndian.Uint16(data[nameLengthAt:])))])
	folder, _, _ := strings.Cut(name, "/")
	switch folder {
	case "[Content_Types].xml", "mimetype", "_rels", "docProps":
		return true
	case "word", "xl", "ppt":
		return strings.HasSuffix(name, ".xml") || strings.HasSuffix(name, ".rels")
	}
	return false
}

// wentThroughTerminal says whether gzip data is damaged and has a CR before every LF. By chance, one
// LF in 256 has.
func wentThroughTerminal(data []byte) bool {
	if feeds := bytes.Count(data, []byte("\n")); feeds == 0 || feeds != bytes.Count(data, []byte("\r\n")) {
		return false
	}
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(r, MaxFileSize))
	}
	return err != nil
}
