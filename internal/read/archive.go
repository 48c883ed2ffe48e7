package read

import (
	"fmt"
	"path"
	"strings"

	"github.com/caulk-dev/caulk/internal/read/saved"
)

// addData adds a file's content, or every file in it if it is an archive.
func (l *Loader) addData(src source, data []byte) {
	if saved.IsArchive(data) {
		l.addArchive(src, data)
		return
	}
	l.keep(src, l.parse(src.shown, data))
}

// addArchive reads an archive as its folder would be read. An index may come after the files that it
// lists, so they are kept only at the end.
func (l *Loader) addArchive(archive source, data []byte) {
	var files []source
	var outcomes []outcome
	slots := map[string]slot{}
	err := l.budget.Walk(archive.shown, data, func(name string, data []byte, err error) {
		inside := strings.TrimPrefix(name, archive.shown)
		src := source{shown: name, path: archive.path + inside, slot: archive.slot, unnamed: true}
		switch {
		case l.refusal != nil, strings.Contains(inside, "/."):
		case err == nil && path.Base(inside) == IndexName:
			folder := path.Dir(src.path)
			listed, err := l.slotsOf(folder, name, data)
			if err != nil {
				l.refusal = fmt.Errorf("%s: %w", name, err)
			}
			for entry, s := range listed {
				slots[folder+"/"+entry] = s
			}
		default:
			o := outcome{err: err}
			if err == nil {
				o = l.parse(name, data)
			}
			l.refuseIfPastLimit(name, o.err)
			files, outcomes = append(files, src), append(outcomes, o)
		}
	})
	if fill(&l.refusal, err); l.refusal != nil {
		return
	}
	for i, file := range files {
		for folder := path.Dir(file.path); len(folder) > len(archive.path); folder = path.Dir(folder) {
			if s, ok := slots[folder]; ok {
				file.slot = s
				break
			}
		}
		l.keep(file, outcomes[i])
	}
	if len(files) == 0 {
		l.emptyFolders = append(l.emptyFolders, archive.shown)
	}
}
