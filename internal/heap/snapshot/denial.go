package snapshot

import (
	"fmt"
	"strconv"
	"strings"
)

// A Barrier is the part of the kernel's rules that keeps caulk out of a process.
type Barrier string

// The barriers, in the order in which the kernel tests them.
const (
	// OtherUser: the user or the group differs.
	OtherUser Barrier = "user"
	// Undumpable: the process has changed its user, or has asked not to be read.
	Undumpable Barrier = "undumpable"
	// MoreCapable: it has a capability that caulk lacks.
	MoreCapable Barrier = "capabilities"
	// Yama: kernel.yama.ptrace_scope is 1 or 2, which CAP_SYS_PTRACE overcomes, as it does those above.
	Yama Barrier = "yama"
	// YamaForAll: it is 3.
	YamaForAll Barrier = "yama-3"
	// Seccomp: a filter on caulk refuses the system call.
	Seccomp Barrier = "seccomp"
	// SecurityModule: nothing else explains it.
	SecurityModule Barrier = "module"
)

// A Denial is the error of a process that caulk may not read or stop.
type Denial struct {
	PID     int
	Barrier Barrier
	// UID and GID are the process's, and OwnUID and OwnGID caulk's.
	UID, GID, OwnUID, OwnGID int64
}

// Cause says why, without a full stop.
func (d *Denial) Cause() string {
	switch d.Barrier {
	case OtherUser:
		return fmt.Sprintf("it runs as user and group %d:%d, and caulk as %d:%d", d.UID, d.GID, d.OwnUID, d.OwnGID)
	case Undumpable:
		return "it is marked as not dumpable, as after a change of user"
	case MoreCapable:
		return "it has capabilities that caulk lacks"
	case Yama:
		return "Yama (kernel.yama.ptrace_scope) keeps out even its own user"
	case YamaForAll:
		return "Yama (kernel.yama.ptrace_scope is 3) keeps out everyone until the machine restarts"
	case Seccomp:
		return "a seccomp filter refuses caulk the system call"
	}
	return "a security module such as AppArmor or SELinux, or a user namespace, keeps caulk out"
}

// Next says what would help, without a full stop.
func (d *Denial) Next() string {
	switch d.Barrier {
	case OtherUser:
		return "run caulk with that user and that group, or with CAP_SYS_PTRACE"
	case Undumpable, MoreCapable, Yama:
		return "run caulk with CAP_SYS_PTRACE, which root has outside a container"
	case YamaForAll:
		return "use the program's pprof endpoint"
	case Seccomp:
		return "run caulk under a profile that allows ptrace and process_vm_readv, as the usual ones do with CAP_SYS_PTRACE"
	}
	return "look for the denial in the kernel's audit log, or run caulk outside any container"
}

func (d *Denial) Error() string {
	return fmt.Sprintf("no permission to read process %d: %s; %s", d.PID, d.Cause(), d.Next())
}

// The circumstances of a denial.
type circumstances struct {
	// own and theirs are the fields of /proc/PID/status.
	own, theirs map[string]string
	// ownedByRoot reports that the process's files in /proc are root's.
	ownedByRoot bool
	yamaScope   string
	// attaching reports that what failed needs the right to attach, which alone Yama guards, and
	// systemCall that it was a call that filters single out.
	attaching, systemCall bool
}

func (c circumstances) denial(pid int) *Denial {
	const sysPtrace = 1 << 19
	capabilities := func(text string) uint64 { set, _ := strconv.ParseUint(text, 16, 64); return set }
	own := capabilities(c.own["CapEff"])
	d := &Denial{PID: pid, Barrier: SecurityModule}
	var oneUser, oneGroup bool
	d.UID, oneUser = effectiveID(c.theirs["Uid"])
	d.GID, oneGroup = effectiveID(c.theirs["Gid"])
	d.OwnUID, _ = effectiveID(c.own["Uid"])
	d.OwnGID, _ = effectiveID(c.own["Gid"])
	switch plain := own&sysPtrace == 0; {
	case c.yamaScope == "3":
		d.Barrier = YamaForAll
	case plain && oneUser && oneGroup && (d.UID != d.OwnUID || d.GID != d.OwnGID):
		d.Barrier = OtherUser
	case plain && (!oneUser || !oneGroup || c.ownedByRoot && d.UID != 0):
		d.Barrier = Undumpable
	case plain && capabilities(c.theirs["CapPrm"])&^own != 0:
		d.Barrier = MoreCapable
	case plain && c.attaching && (c.yamaScope == "1" || c.yamaScope == "2"):
		d.Barrier = Yama
	case c.systemCall && c.own["Seccomp"] == "2":
		d.Barrier = Seccomp
	}
	return d
}

// effectiveID reads a line of real, effective and saved ids, and reports whether they are one.
func effectiveID(line string) (id int64, same bool) {
	ids := strings.Fields(line)
	if len(ids) < 3 {
		return 0, false
	}
	id, _ = strconv.ParseInt(ids[1], 10, 64)
	return id, ids[0] == ids[1] && ids[1] == ids[2]
}
