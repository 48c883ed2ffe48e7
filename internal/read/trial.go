package read

import (
	"strings"

	"github.com/caulk-dev/caulk/internal/read/page"
)

const (
	// A text of trialFrom is searched in about a second. Its first trialSample tells what it holds.
	trialFrom, trialSample = 8 << 20, 256 << 10
	// trialMargin allows for numbers, and so lines, that get longer further on.
	trialMargin = 1.3
)

// refuseEarly refuses a long text whose start is already past a limit, without searching all of it for
// every format. A sample says which parsers matter, and how much of the text they need to reach a limit.
func (d *document) refuseEarly(search []parser) {
	if len(d.text) < trialFrom {
		return
	}
	var busy []parser
	sample := d.start(trialSample)
	for _, p := range search {
		before := sample.load()
		if p.parse(sample); sample.load() > before {
			busy = append(busy, p)
		}
	}
	if enough := trialMargin * trialSample / sample.load(); enough < trialMargin*float64(len(d.text)) {
		trial := d.start(min(int(enough), len(d.text)))
		for i := 0; i < len(busy) && !trial.full(); i++ {
			busy[i].parse(trial)
		}
		if trial.full() {
			d.err = trial.err
		}
	}
}

// start returns a document of the whole lines among the first bytes of d.
func (d *document) start(size int) *document {
	start := &document{file: d.file, text: d.text[:strings.LastIndexByte(d.text[:size], '\n')+1]}
	if start.split(); start.Page == nil {
		start.Page = &page.Page{} // It has too many lines, and its error says so.
	}
	return start
}

// load is the largest share of any limit that the document has reached.
func (d *document) load() float64 {
	return max(float64(d.rows)/maxRows, float64(len(d.pieces)+len(d.warnings))/maxPieces, float64(d.series)/maxSeries, float64(d.cells)/maxCells)
}
