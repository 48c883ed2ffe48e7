package record

import (
	"bytes"
	"compress/gzip"
	"slices"

	"github.com/caulk-dev/caulk/internal/collect/endpoint"
	"github.com/caulk-dev/caulk/internal/read"
)

// compressedMetrics is the name under which the metrics are stored. They are most of a snapshot, and
// the profiles come compressed. Readers go by content, so the format's version stays as it was.
const compressedMetrics = endpoint.MetricsFile + ".gz"

// compress returns a snapshot's files as they are stored.
func compress(files []read.File) []read.File {
	files = slices.Clone(files)
	for i, file := range files {
		if file.Name == endpoint.MetricsFile {
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			_, _ = w.Write(file.Data) // A buffer cannot fail.
			_ = w.Close()
			files[i] = read.File{Name: compressedMetrics, Data: packed.Bytes()}
		}
	}
	return files
}

// sourceName returns the name that the source gave to a stored file.
func sourceName(stored string) string {
	if stored == compressedMetrics {
		return endpoint.MetricsFile
	}
	return stored
}
