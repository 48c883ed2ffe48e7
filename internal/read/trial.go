package read

import (
	"slices"
	"strings"
)

const (
	// A text of trialFrom is searched in about a second. So many samples, evenly spread, tell what one holds.
	trialFrom, sampleCount, sampleSize = 8 << 20, 128, 8 << 10
	// trialMargin allows for numbers, and so lines, that get longer further on.
	trialMargin = 1.3
)

// refuseEarly refuses a long text of which some stretch is already past a limit, without searching all of
// it for every format. The samples say where that would start, how long it would be, and which parsers matter.
func (d *document) refuseEarly(search []parser) {
	if len(d.text) < trialFrom {
		return
	}
	step, loads := (len(d.text)-sampleSize)/(sampleCount-1), make([]float64, sampleCount)
	for i := range loads {
		loads[i] = d.try(i*step, sampleSize, search).load()
	}
	most := slices.Max(loads)
	first := slices.IndexFunc(loads, func(load float64) bool { return load >= most/trialMargin })
	from, enough := max(first-1, 0)*step, trialMargin*sampleSize/most
	if enough > trialMargin*float64(len(d.text)-from) {
		return
	}
	busy := slices.DeleteFunc(slices.Clone(search), func(p parser) bool { return d.try(first*step, sampleSize, []parser{p}).load() == 0 })
	d.err = d.try(from, first*step-from+int(enough), busy).err
}

// try searches the whole lines within a stretch of the text.
func (d *document) try(from, size int, search []parser) *document {
	text := d.text[from:min(from+size, len(d.text))]
	if from > 0 {
		_, text, _ = strings.Cut(text, "\n")
	}
	trial := &document{file: d.file, text: text[:strings.LastIndexByte(text, '\n')+1]}
	trial.split(search)
	for i := 0; !trial.full() && i < len(search); i++ {
		search[i].parse(trial)
	}
	return trial
}

// load is the largest share of any limit that the document has reached.
func (d *document) load() float64 {
	return max(float64(d.rows)/maxRows, float64(len(d.pieces)+len(d.warnings))/maxPieces, float64(d.series)/maxSeries, float64(d.cells)/maxCells)
}
