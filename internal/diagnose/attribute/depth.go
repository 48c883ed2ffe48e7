package attribute

import "go/version"

const (
	// OldDepth and usualDepth are how many frames of a stack a heap profile keeps, before Go 1.23 and since.
	OldDepth, usualDepth = 32, 128
	// depthSlack allows for the runtime's frames, which count but are not shown, and for inlined ones.
	depthSlack = 4
)

// CutAt returns the number of frames at which the profiles cut short most of the site's stacks, or 0 if
// they did not. The callers are then lost, however long the recording is.
func (l *Site) CutAt() int {
	depth, goVersion := usualDepth, l.Run.Build.GoVersion
	if version.IsValid(goVersion) && version.Compare(goVersion, "go1.23") < 0 ||
		!version.IsValid(goVersion) && len(l.Run.heaps.where(func(t *track) bool { return len(t.frames) > OldDepth+depthSlack })) == 0 {
		depth = OldDepth
	}
	cut := l.heap.where(func(t *track) bool { return len(t.frames) >= depth-depthSlack })
	if cut.growth() <= majority*l.heap.growth() {
		return 0
	}
	return depth
}
