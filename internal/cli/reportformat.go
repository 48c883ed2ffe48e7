package cli

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caulk-dev/caulk/internal/report"
	"github.com/caulk-dev/caulk/internal/report/html"
	"github.com/caulk-dev/caulk/internal/result"
)

// A reportFormat is the flag that chooses how a diagnosis or a scan is written.
type reportFormat string

const (
	reportText     reportFormat = "text"
	reportJSON     reportFormat = "json"
	reportHTML     reportFormat = "html"
	reportMarkdown reportFormat = "markdown"
)

const reportOutputUsage = "write the result to this `file`; a name that ends in .json, .html or .md implies its format"

func reportFormats() []string {
	return []string{string(reportText), string(reportJSON), string(reportHTML), string(reportMarkdown)}
}

func (f *reportFormat) register(cmd *cobra.Command) {
	*f = reportText
	cmd.Flags().Var(f, "format", "how to write the result: text, json, html or markdown")
	completeFlag(cmd, "format", cobra.ShellCompDirectiveNoFileComp, reportFormats()...)
}

func (f *reportFormat) Set(text string) error {
	if text == "md" {
		text = string(reportMarkdown)
	}
	if !slices.Contains(reportFormats(), text) {
		return errors.New("use text, json, html or markdown")
	}
	*f = reportFormat(text)
	return nil
}

func (f *reportFormat) String() string { return string(*f) }
func (*reportFormat) Type() string     { return "format" }

// settle takes the format from the output's name, unless --format was given. It fails if a page
// would scroll over a terminal.
func (f *reportFormat) settle(cmd *cobra.Command, output string, stdout io.Writer) error {
	if _, toTerminal := terminalWidth(stdout); toTerminal && *f == reportHTML && (output == "" || output == "-") {
		return usageError(errors.New("--format html is for a browser. Give -o report.html"))
	}
	if cmd.Flags().Changed("format") {
		return nil
	}
	switch strings.ToLower(filepath.Ext(output)) {
	case ".json":
		*f = reportJSON
	case ".html", ".htm":
		*f = reportHTML
	case ".md", ".markdown":
		*f = reportMarkdown
	}
	return nil
}

// on returns the format in which to write to w. A page whose file could not be written goes to
// standard output, and a terminal gets text in its place.
func (f reportFormat) on(w io.Writer) reportFormat {
	if _, toTerminal := terminalWidth(w); toTerminal && f == reportHTML {
		return reportText
	}
	return f
}

func (f reportFormat) writeDiagnosis(w io.Writer, d *result.Diagnosis) error {
	switch f.on(w) {
	case reportJSON:
		return report.JSON(w, d)
	case reportHTML:
		return html.Diagnosis(w, d)
	case reportMarkdown:
		return report.Markdown(w, d)
	default:
		return report.Text(w, d, styleFor(w))
	}
}
