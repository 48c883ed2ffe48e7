package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/caulk-dev/caulk/internal/heap/holders"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/scan"
	"github.com/caulk-dev/caulk/internal/vet"
)

// JSON writes a diagnosis for scripts. Findings and steps are lists even when there are none.
func JSON(w io.Writer, d *result.Diagnosis) error {
	out := *d
	if out.Findings == nil {
		out.Findings = []result.Finding{}
	}
	if out.Next == nil {
		out.Next = []result.Step{}
	}
	return writeJSON(w, out)
}

func writeJSON[T result.Diagnosis | result.Verification | holders.Report | snapshot.Info | scan.Result | vet.Result | sarifLog | entryDocument | entriesDocument](w io.Writer, document T) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return fmt.Errorf("encoding JSON: %w", err)
	}
	_, err := io.WriteString(w, escapeControls(text.String()))
	return err
}

// escapeControls escapes the characters that encoding/json leaves alone but a terminal obeys. The
// values stay exact for scripts.
func escapeControls(document string) string {
	var out strings.Builder
	for _, r := range document {
		if r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
