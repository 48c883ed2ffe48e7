package evidence

// A Profile is a heap or goroutine profile.
type Profile struct {
	Origin Origin
	// Samples hold only what is in use. A heap profile has one for each stack and object size, and
	// a goroutine profile one for each stack.
	Samples []Sample
	// Period is the mean number of allocated bytes between two samples of a heap profile.
	Period int64
	// Allocated is the number of bytes that a heap profile says were allocated since the process
	// started, or 0 if it does not say.
	Allocated int64
	// Total is the bytes or goroutines that the profile says it has, where its text was cut short and
	// its samples come to less. Otherwise it is 0.
	Total int64
}

// A Sample is what one stack has in use. Heap figures are estimates, scaled up as pprof shows them.
type Sample struct {
	Stack *Stack
	// Count is the number of objects or goroutines.
	Count int64
	// Bytes is 0 for goroutines.
	Bytes int64
	// Size is the size of one object, from the sample's "bytes" label, or 0 if it has none.
	Size int64
	// Freed is the number of bytes that were allocated here since the process started and are no
	// longer in use. It is 0 for goroutines, and where the profile has no allocation figures.
	Freed int64
	// Wait is set where a dump says what these goroutines wait for.
	Wait *Wait
}

// A Wait is what goroutines wait for.
type Wait struct {
	// Reason is in the runtime's words, such as "chan send".
	Reason string
	// Minutes is the longest that one of them has waited, or 0 if that is under a minute.
	Minutes int
}

// Bytes returns the bytes in use that the samples show.
func (p *Profile) Bytes() int64 {
	var total int64
	for _, s := range p.Samples {
		total += s.Bytes
	}
	return total
}

// Count returns the number of objects or goroutines that the samples show.
func (p *Profile) Count() int64 {
	var total int64
	for _, s := range p.Samples {
		total += s.Count
	}
	return total
}

// A Stack is a call stack. Within one Lifetime, equal stacks are the same pointer.
type Stack struct {
	// Frames run from the innermost call outwards, with inlined calls spelt out.
	Frames []Frame
	// Allocated is the most that any heap profile says was allocated here since the process
	// started, in bytes.
	Allocated int64
	// AllocatedEarlier is how much of that the middle heap profile already had.
	AllocatedEarlier int64
}

// A Frame is one call in a stack.
type Frame struct {
	// Function is the full name, such as "net/http.(*Transport).dialConn".
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}
