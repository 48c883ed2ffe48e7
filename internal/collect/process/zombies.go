package process

import (
	"fmt"
	"strings"

	"github.com/caulk-dev/caulk/internal/collect"
)

// ZombiesFile lists, as ps would, the children that have exited and were never waited for. A sample has
// it only if there are some.
const ZombiesFile = "zombies.txt"

// readZombies looks at every process, since not every kernel lists the children of one.
func (p *Process) readZombies(r *reading) {
	all, _ := p.fs.AllProcs() // The other files tell of a /proc that cannot be read.
	var rows []byte
	for _, other := range all {
		if stat, err := other.Stat(); err == nil && stat.PPID == p.proc.PID && stat.State == "Z" {
			rows = fmt.Appendf(rows, "%d Z [%s]\n", stat.PID, strings.Join(strings.Fields(stat.Comm), "_"))
		}
	}
	if rows != nil {
		r.files = append(r.files, collect.File{Name: ZombiesFile, Data: append([]byte("PID STAT COMMAND\n"), rows...)})
	}
}
