//go:build !linux

package snapshot

import "os"

// InMemory is false on this system, where nothing is captured.
func InMemory(string) bool { return false }

func bypassCache(*os.File) bool { return false }
func dropCache(*os.File)        {}
