// Package memory tests the reading of profiles and figures from a process's memory.
package memory
