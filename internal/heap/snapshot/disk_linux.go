package snapshot

import (
	"os"

	"golang.org/x/sys/unix"
)

// InMemory reports whether a folder's files are kept in memory, and so count towards a limit.
func InMemory(dir string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) == nil && (uint32(stat.Type) == unix.TMPFS_MAGIC || uint32(stat.Type) == unix.RAMFS_MAGIC)
}

// bypassCache makes a file's reads and writes go straight to the disk, where its file system can.
func bypassCache(file *os.File) bool {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETFL, unix.O_DIRECT)
	return err == nil
}

// dropCache frees a file's pages that are neither dirty nor mapped.
func dropCache(file *os.File) { _ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) }
