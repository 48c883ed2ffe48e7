package goruntime

// Decodes reports whether the heap of a program built with a version of Go can be read.
func Decodes(version string) bool {
	_, err := releaseOf(version)
	return err == nil
}
