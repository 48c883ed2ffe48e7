package attribute

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/codebase"
	"github.com/caulk-dev/caulk/internal/evidence"
)

// A place is a stack, read: whose code is in it, and which known cause it is a sign of.
type place struct {
	frames []evidence.Frame
	// names are the frames' functions, normalised for matching.
	names []string
	// own indexes the frames of the user's code, deepest first, but for those that only hand work on.
	own []int
	// sign is the known cause that the stack points to, if any, and signAt the frame that does.
	sign   *catalog.Entry
	signAt int
	// product indexes the deepest frame that is neither the standard library's nor a well-known one's, or is -1.
	product int
	// site is the user's deepest function or, if there is none, the goroutine's first.
	site string
	// allocated is the bytes allocated here since the process started, or 0 if that is unknown.
	allocated int64
}

// A survey reads stacks, and remembers what it worked out for each function.
type survey struct {
	known *catalog.Catalog
	code  *codebase.Code
	// signs picks the section of an entry that applies to these stacks.
	signs     func(*catalog.Entry) catalog.Symbols
	functions map[string]symbol
	places    map[*evidence.Stack]*place
}

type symbol struct {
	name string
	sign *catalog.Entry
	// decodes marks a sign that holds whatever code of the user's runs under it, and dispatches a
	// function by which a server calls a handler.
	decodes, dispatches bool
	// common marks a function of the standard library, or of a well-known one.
	common bool
}

func (r *Run) newSurvey(signs func(*catalog.Entry) catalog.Symbols) *survey {
	return &survey{known: r.known, code: r.code, signs: signs, functions: map[string]symbol{}, places: map[*evidence.Stack]*place{}}
}

func heapSigns(e *catalog.Entry) catalog.Symbols      { return e.Signs.Heap }
func goroutineSigns(e *catalog.Entry) catalog.Symbols { return e.Signs.Goroutine }

func (s *survey) symbol(function string) symbol {
	sym, ok := s.functions[function]
	if !ok {
		sym.name = catalog.Normalize(function)
		sym.dispatches = s.known.Dispatches(sym.name)
		sym.common = s.known.IsStandard(packageOf(sym.name)) || s.known.IsLibrary(packageOf(sym.name))
		for _, entry := range s.known.Entries() {
			if s.signs(entry).Match(sym.name) {
				sym.sign, sym.decodes = entry, entry.Signs.Decoding.Match(sym.name)
				break
			}
		}
		s.functions[function] = sym
	}
	return sym
}

func (s *survey) place(stack *evidence.Stack) *place {
	if p, ok := s.places[stack]; ok {
		return p
	}
	p := &place{frames: stack.Frames, allocated: stack.Allocated, names: make([]string, len(stack.Frames))}
	dispatched := false // whatever calls a handler is middleware
	for i, f := range stack.Frames {
		sym := s.symbol(f.Function)
		p.names[i] = sym.name
		switch {
		case sym.sign == nil && !dispatched && s.code.Owns(f):
			p.own = append(p.own, i)
		case sym.decodes && p.sign == nil:
			p.sign, p.signAt, p.own = sym.sign, i, nil
		case sym.sign != nil && len(p.own) == 0:
			// The outermost sign says what was being made: a timer inside a span processor is
			// the processor's.
			p.sign, p.signAt = sym.sign, i
		}
		dispatched = dispatched || sym.dispatches
	}
	for len(p.own) > 1 && p.own[0] > 0 && wraps(p.names[p.own[0]], p.names[p.own[0]-1]) {
		p.own = p.own[1:]
	}
	p.passOverHelpers()
	p.product = slices.IndexFunc(p.frames, func(f evidence.Frame) bool { return !s.symbol(f.Function).common })
	if i := p.deepest(); i >= 0 {
		p.site = scope(p.names[i])
	}
	s.places[stack] = p
	return p
}

// passOverHelpers leaves out what lies between a function and a literal of its own, as a retry loop or a
// transaction does.
func (p *place) passOverHelpers() {
	for i := 0; i < len(p.own); i++ {
		literal := p.names[p.own[i]]
		if !strings.Contains(literal, ".func") {
			continue
		}
		// Where its function is inlined, a literal is named after the caller too, as in main.run.Save.func1.
		writtenIn := func(at int) bool {
			return strings.Contains(literal, strings.TrimPrefix(p.names[at], packageOf(p.names[at]))+".func") && p.frames[at].File == p.frames[p.own[i]].File
		}
		if n := slices.IndexFunc(p.own[i+1:], writtenIn); n > 0 {
			p.own = slices.Delete(p.own, i+1, i+1+n)
		}
	}
}

// wraps reports whether one method calls another of the same name, as a wrapper does.
func wraps(caller, callee string) bool {
	method := func(function string) string {
		_, name, _ := strings.Cut(strings.TrimPrefix(function, packageOf(function)+"."), ".")
		return name
	}
	return caller != callee && declared(caller) == caller && method(caller) != "" && method(caller) == method(callee)
}

func packageOf(function string) string { return codebase.PackageOf(function) }
func declared(function string) string  { return codebase.Declared(function) }

// helperSuffix names code that the compiler moves out of a function, and that is not a literal.
var helperSuffix = regexp.MustCompile(`(\.(gowrap|deferwrap)\d+|-fm|-range\d+)+$`)

// scope names the function or function literal that a frame is written in.
func scope(function string) string { return helperSuffix.ReplaceAllString(function, "") }

// kin reports whether two scopes are the same, or one is a literal within the other. Two literals side
// by side are not kin.
func kin(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	return b != "" && (a == b || strings.HasPrefix(a, b) && a[len(b)] == '.' && declared(a) == declared(b))
}

// deepest indexes the user's deepest frame or, if there is none, the goroutine's first.
func (p *place) deepest() int {
	if len(p.own) > 0 {
		return p.own[0]
	}
	return p.first()
}

// first indexes the goroutine's first function.
func (p *place) first() int {
	first := len(p.names) - 1
	if first > 0 && p.names[first] == "runtime.goexit" {
		first--
	}
	return first
}

// root names that function.
func (p *place) root() string {
	if len(p.names) == 0 {
		return ""
	}
	return p.names[p.first()]
}

// caller names the user's function that calls the site, or is "" if there is none.
func (p *place) caller() string {
	for _, i := range p.own {
		if declared(p.names[i]) != declared(p.site) {
			return scope(p.names[i])
		}
	}
	return ""
}

// acquirer indexes the user's frame that acquires the entry's resource, or is -1 if none does.
// It is direct if that frame makes the acquiring call itself.
func (p *place) acquirer(e *catalog.Entry) (frame int, direct bool) {
	frame = -1
	from := 0
	for _, own := range p.own {
		if slices.ContainsFunc(p.names[from:own], e.Signs.Acquire.Match) {
			frame, direct = own, e.Signs.Acquire.Match(p.names[own-1])
		}
		from = own + 1
	}
	if frame < 0 && p.sign == e && len(p.own) > 0 {
		frame = p.own[0]
	}
	return frame, direct
}

// library returns the names of the frames below the user's deepest.
func (p *place) library() []string {
	if len(p.own) > 0 {
		return p.names[:p.own[0]]
	}
	return p.names
}

// passes reports whether the stack runs through one of the user's functions, or its kin.
func (p *place) passes(function string) bool {
	return slices.ContainsFunc(p.own, func(i int) bool {
		name := p.names[i]
		return (strings.HasPrefix(name, function) || strings.HasPrefix(function, name)) && kin(scope(name), function)
	})
}

// mostFrequent names the user's function that has the most frames, or is "" if there is none.
func (p *place) mostFrequent() (function string) {
	frames := map[string]int{}
	for _, i := range p.own {
		name := declared(p.names[i])
		if frames[name]++; frames[name] > frames[function] {
			function = name
		}
	}
	return function
}

// inRuntime reports whether the stack is all the runtime's, as that of a new goroutine's record is.
func (p *place) inRuntime() bool {
	return !slices.ContainsFunc(p.names, func(name string) bool { return !isRuntime(name) })
}

func isRuntime(function string) bool {
	return strings.HasPrefix(function, "runtime.") || strings.HasPrefix(function, "internal/")
}

// landmark names the function that best tells a reader what the stack is: its sign, else the
// library call that the user's code makes, else the deepest call outside common libraries or the runtime.
func (p *place) landmark() string {
	if p.sign != nil {
		return p.names[p.signAt]
	}
	if len(p.own) > 0 && p.own[0] > 0 && !isRuntime(p.names[p.own[0]-1]) {
		return p.names[p.own[0]-1]
	}
	if len(p.own) == 0 && p.product >= 0 {
		return p.names[p.product]
	}
	if i := slices.IndexFunc(p.names, func(name string) bool { return !isRuntime(name) }); i >= 0 {
		return p.names[i]
	}
	if i := slices.Index(p.names, "runtime.malg"); i >= 0 { // the records of goroutines
		return p.names[i]
	}
	return p.site
}
