package read

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/caulk-dev/caulk/internal/bundle"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/saved"
)

const (
	// sniffSize is how much of a file's start is searched for the marks of a format.
	sniffSize = 1024

	saveHeap = "save a heap profile with: curl -o heap.pb.gz 'http://HOST:PORT/debug/pprof/heap?gc=1'"
)

// errUnknown is what a reader returns for content that is not its format.
var errUnknown = errors.New("not a heap profile or anything else that caulk reads")

// A part is the evidence of one format and one moment that a file holds.
type part struct {
	Summary
	// time is zero unless the content, or the index of a recording, gives one.
	time time.Time
	// digest identifies the unpacked content.
	digest   digest
	profile  *packedProfile
	families []evidence.Family
	// scraped are cAdvisor's containers, of which a Selector chooses one.
	scraped    []*scraped
	containers []evidence.Container
	kills      []evidence.Kill
	pasted     *pasted
	bundle     *bundle.Bundle
	// round numbers the snapshots of one text, from 1. It is 0 for a part that is a whole file.
	round int
	// listed marks one reading of the series that a log or a table holds.
	listed bool
	// doubts are warnings about content that was used all the same, and warnings are those with a line.
	doubts   []string
	warnings []evidence.Warning

	// The loader adds where the part came from, but for its line.
	origin  evidence.Origin
	name    name
	slot    slot
	unnamed bool
}

// measures reports whether a part is more than prose, and isEvidence whether it is at least a lead.
func (p *part) measures() bool   { return p.pasted == nil || p.pasted.measured }
func (p *part) isEvidence() bool { return p.measures() || p.pasted.hasLeads() }

// decode makes text of the file.
func (d *document) decode() {
	if d.text, d.err = saved.Text(d.data); errors.Is(d.err, saved.ErrBinary) {
		d.err = errUnknown
	}
}

// unpack undoes gzip, up to a size. It does so twice, since people compress a folder of profiles that
// are compressed already.
func unpack(data []byte, most int, lent *loan) ([]byte, error) {
	for range 2 {
		if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
			break
		}
		// A file is unpacked in one pass if it keeps to the size that it states. Any other that is large is
		// measured first, so that its buffer never grows, and nothing is kept of what is refused.
		stated := statedSize(data)
		if stated > most {
			return nil, saved.FileSize
		}
		allowed := max(stated, lightSize)
		unpacked := lent.buffer(stated)
		size, err := gunzip(unpacked, data, allowed)
		if size > int64(allowed) && most > allowed {
			if size, err = gunzip(io.Discard, data, most); err == nil && size <= int64(most) {
				unpacked = lent.buffer(int(size))
				_, err = gunzip(unpacked, data, most)
			}
		}
		switch {
		case size > int64(most):
			return nil, saved.FileSize
		case err != nil:
			if _, mistake := saved.Text(data); mistake != nil && !errors.Is(mistake, saved.ErrBinary) {
				return nil, mistake
			}
			return nil, fmt.Errorf("the gzip data is cut short or damaged (%w); fetch or copy the file again", err)
		}
		data = unpacked.Bytes()
	}
	if len(data) > most {
		return nil, saved.FileSize
	}
	return data, nil
}

// statedSize returns the size that ends gzip data, or 0 if that is more than any profile's. It is wrong
// for a file that is cut short or has several members.
func statedSize(data []byte) int {
	const sizeBytes = 4
	if len(data) < sizeBytes || binary.LittleEndian.Uint32(data[len(data)-sizeBytes:]) > maxProfileSize {
		return 0
	}
	return int(binary.LittleEndian.Uint32(data[len(data)-sizeBytes:]))
}

func gunzip(to io.Writer, data []byte, most int) (int64, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return 0, err
	}
	return io.Copy(to, io.LimitReader(r, int64(most)+1))
}

// mistakes are what people save in place of evidence, by how the content starts.
var mistakes = []struct {
	start   *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`(?is)^\s*(<!--.*?-->\s*)*<(!doctype html|html|head|body|a href)`),
		"this is an HTML page, such as a login page or pprof's index; " + saveHeap},
	{regexp.MustCompile(`^(404 page not found|Unknown profile)\s*$`),
		"this is a server's 404 answer; check the port and the path, and that pprof is turned on"},
	{regexp.MustCompile(`^(Unauthorized|Forbidden|Authorization denied.*)\s*$`),
		"this is a server's refusal; fetch it again with a token that may read the endpoint"},
	{regexp.MustCompile(`^version https://git-lfs\.`),
		"this is a Git LFS pointer, and not the file that it stands for; fetch that with: git lfs pull"},
	{regexp.MustCompile(`^(--- heapz \d+ ---\s+format = java|JAVA PROFILE \d)`), notGo("a Java")},
	{regexp.MustCompile(`^\{\s*"(snapshot"\s*:\s*\{\s*"meta"|head"\s*:\s*\{\s*"callFrame")`), notGo("a Node.js")},
	{regexp.MustCompile(`^(heap profile: .*@ *(heapprofile|heap_v2/\d+|heapz_v2/\d+|growthz?)|heap_v2/\d+)\n`), notGo(nativeHeap)},
	{regexp.MustCompile(`^(## caulk\b|\{\s*"schema": \d+,|((NO )?LEAK|SUSPECT|INCONCLUSIVE|OUTSIDE (THE )?HEAP)  \S)`),
		"this is one of caulk's own answers, and no evidence; give the files that it was made from"},
}

// notGo explains a profile of another language, given with its article.
func notGo(language string) string {
	return "this is " + language + " heap profile, and not of a Go program; open it with that language's own tools, since caulk knows only Go's runtime"
}

// parseMistake names content that is recognisable but is not evidence.
func parseMistake(d *document) (*part, error) {
	if strings.TrimSpace(d.text) == "" {
		return nil, errors.New("the file is empty; check that the command that saved it succeeded")
	}
	for _, m := range mistakes {
		if m.start.MatchString(d.text[:min(len(d.text), sniffSize)]) {
			return nil, errors.New(m.message)
		}
	}
	return nil, errUnknown
}
