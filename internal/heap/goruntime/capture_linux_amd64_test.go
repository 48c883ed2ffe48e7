package goruntime

import (
	"bufio"
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

// patience is a pause that no test reaches, even on a crowded machine.
const patience = time.Minute

// start runs a program until its first line of output.
func start(t *testing.T, path string, args ...string) (pid int) {
	t.Helper()
	cmd := exec.Command(path, args...)
	cmd.Env = append(os.Environ(), childVariable+"=1", "GOGC=off", "GOMAXPROCS=2")
	_, _ = cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return cmd.Process.Pid
}

func reach(h *Heap, roots ...Root) (objects []Object) {
	seen := map[Object]bool{}
	var targets []Object
	for _, root := range roots {
		for _, p := range root.Pointers {
			targets = append(targets, p.To)
		}
	}
	for len(targets) > 0 {
		o := targets[len(targets)-1]
		if targets = targets[:len(targets)-1]; !seen[o] {
			seen[o], objects, targets = true, append(objects, o), h.AppendTargets(targets, o)
		}
	}
	return objects
}

func holdersOf(h *Heap, mark uint64) (roots []Root) {
	return slices.DeleteFunc(slices.Clone(h.Roots()), func(root Root) bool {
		return !slices.ContainsFunc(reach(h, root), func(o Object) bool { return h.Size(o) == mark*markSize })
	})
}

func TestObjectsThatTheCollectorCountsTwiceAreNoReasonToRefuse(t *testing.T) {
	snap, err := Capture(t.Context(), start(t, os.Args[0], finalizedArgument), patience)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = snap.Close() }()
	h, err := Decode(snap)
	if err != nil {
		t.Fatal(err)
	}
	if !exceeds(h.Runtime.MarkedBytes, h.AllocatedBytes) {
		t.Errorf("this runtime marked %d of %d bytes, and so no longer counts them twice", h.Runtime.MarkedBytes, h.AllocatedBytes)
	}
}

func TestASavedProgram(t *testing.T) {
	path := filepath.Join(t.TempDir(), "snapshot")
	if _, err := Save(t.Context(), start(t, os.Args[0]), patience, path); err != nil {
		t.Fatal(err)
	}
	snap, err := snapshot.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = snap.Close() }()
	h, err := Decode(snap)
	if err != nil {
		t.Fatal(err)
	}

	t.Run("has each buffer under one root", func(t *testing.T) {
		for mark, want := range map[uint64]Root{
			markGlobal:         {Kind: RootGlobal},
			markReflected:      {Kind: RootGlobal},
			markFinalizedAlive: {Kind: RootGlobal},
			markStack:          {Kind: RootGoroutine, Name: ".holdOnStack"},
			markStackObject:    {Kind: RootGoroutine, Name: ".holdInStackObject"},
			markDefer:          {Kind: RootGoroutine, Name: ".holdInDefer"},
			markRunning:        {Kind: RootGoroutine, Name: ".holdWhileRunning"},
			markTimer:          {Kind: RootTimer, Name: ".holdElsewhere.func"},
			markCleanup:        {Kind: RootCleanup, Name: ".holdElsewhere.func"},
			markFinalizedCycle: {Kind: RootFinalizer, Name: ".holdElsewhere.func"},
			markDueFinalizer:   {Kind: RootFinalizer, Name: ".queueBehindBlocked.func"},
			markDueCleanup:     {Kind: RootCleanup, Name: ".queueBehindBlocked.func"},
		} {
			if got := holdersOf(h, mark); len(got) != 1 || got[0].Kind != want.Kind || !strings.Contains(got[0].Name, want.Name) {
				t.Errorf("buffer %d: want %+v, got %+v", mark, want, got)
			}
		}
	})
	t.Run("has no root for a dead stack slot or a weak pointer", func(t *testing.T) {
		if got := append(holdersOf(h, markDeadSlot), holdersOf(h, markWeak)...); len(got) > 0 {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("reaches what the collector marked", func(t *testing.T) {
		var reached uint64
		for _, o := range reach(h, h.Roots()...) {
			reached += h.Size(o)
			var targets []Object
			for _, p := range h.AppendPointers(nil, o) {
				targets = append(targets, p.To)
			}
			if !slices.Equal(targets, h.AppendTargets(nil, o)) {
				t.Fatalf("object %d has different pointers and targets", o)
			}
		}
		const sinceThen = 16 << 10
		if marked := h.Runtime.MarkedBytes; max(reached, marked)-min(reached, marked) > sinceThen || h.CheckReached(reached) != nil {
			t.Errorf("reached %d of %d", reached, marked)
		}
		if h.CheckReached(reached/100) == nil || h.CheckReached(2*h.AllocatedBytes) == nil {
			t.Error("an impossible total passed the check")
		}
	})
	t.Run("describes a global by its type and users", func(t *testing.T) {
		root := holdersOf(h, markGlobal)[0]
		g := h.GlobalAt(root.Addr)
		if g.Target == nil || g.Target.Name != "map[string]*goruntime.box" || !strings.HasSuffix(g.Users[0], ".holdElsewhere") {
			t.Fatalf("got %+v", g)
		}
		value := g.Target.Elem().Elem()
		if n, _ := h.MapLen(root.Pointers[0].Value); n != 1 || value != h.TypeNamed("goruntime.box") || value.Fields()[1].Name != "next" {
			t.Errorf("got %d entries of %+v", n, value)
		}
	})
	t.Run("knows the type behind an itab made at run time", func(t *testing.T) {
		if !slices.ContainsFunc(h.Roots(), func(root Root) bool {
			return root.Kind == RootGlobal && h.DynamicType(nil, root.Addr+root.Pointers[0].Offset-wordSize) == h.TypeNamed("*goruntime.box")
		}) {
			t.Error("no global is an interface that holds a *box")
		}
	})
	t.Run("says where a buffer was allocated", func(t *testing.T) {
		i := slices.IndexFunc(h.Samples(), func(s Sample) bool { return h.Size(s.Object) == markStack*markSize })
		if i < 0 || h.GoVersion != runtime.Version() {
			t.Fatalf("no sample in a program of %s", h.GoVersion)
		}
		if stack := h.Samples()[i].Stack; !strings.HasSuffix(stack[0].Function, ".buffer") || !strings.HasSuffix(stack[1].Function, ".holdOnStack") ||
			filepath.Base(stack[0].File) != "main_test.go" || stack[0].Line == 0 {
			t.Errorf("got %+v", stack)
		}
	})
	t.Run("holds neither constants nor buffers", func(t *testing.T) {
		data, err := os.ReadFile(path)
		if err != nil || bytes.Contains(data, []byte(secretConstant)) || bytes.Contains(data, bytes.Repeat([]byte(strings.ToUpper(secretConstant)), 2)) {
			t.Errorf("a secret is in the file, or %v", err)
		}
	})
}

func TestAProgramThatIsNotGoIsRefused(t *testing.T) {
	_, err := Capture(t.Context(), start(t, "sh", "-c", "echo ready; read line"), patience)
	if err == nil || !strings.Contains(err.Error(), "not a Go program") {
		t.Errorf("got %v", err)
	}
}

// A tamperer changes tables on their way into a snapshot.
type tamperer struct {
	*snapshot.Buffer
	change func(snapshot.Table, []byte)
}

func (s tamperer) Append(table snapshot.Table, data []byte) error {
	data = slices.Clone(data)
	s.change(table, data)
	return s.Buffer.Append(table, data)
}

func decodeTampered(t *testing.T, target target, change func(snapshot.Table, []byte)) error {
	t.Helper()
	buffer, err := snapshot.NewBuffer(target.process, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer buffer.Discard()
	info, err := target.capture(t.Context(), patience, tamperer{buffer, change})
	if err != nil {
		t.Fatal(err)
	}
	h, err := Decode(buffer.Finish(info))
	if err == nil {
		reach(h, h.Roots()...)
	}
	return err
}

func TestWrongIdeasOfTheRuntimeAreRefused(t *testing.T) {
	right, err := openTarget(start(t, os.Args[0]), true)
	if err != nil {
		t.Fatal(err)
	}
	defer right.close()
	right.plan()
	for want, mislead := range map[string]func(*program){
		"slots, not":          func(p *program) { p.GreenTea = !p.GreenTea },
		`"go1.28.0"`:          func(p *program) { p.Version = "go1.28.0" },
		`"go1.21.13"`:         func(p *program) { p.Version = "go1.21.13" },
		"the runtime's count": func(p *program) { p.Layout.Span.InUse = p.Layout.Span.Pages },
		"last collection":     func(p *program) { p.Anchors.Marked = p.Anchors.Spans },
		"cannot be followed":  func(p *program) { p.Layout.G.PC = p.Layout.G.ID },
	} {
		wrong := *right
		mislead(&wrong.program)
		if err := decodeTampered(t, wrong, func(snapshot.Table, []byte) {}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want a refusal with %q, got %v", want, err)
		}
	}

	t.Run("and damage that checksums miss causes no crash", func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		refused := 0
		for i := range 2 * tableCount {
			err := decodeTampered(t, *right, func(table snapshot.Table, data []byte) {
				for n := 0; n < 20 && table == i%tableCount; n++ {
					data[random.IntN(len(data))] ^= 1 << random.IntN(8)
				}
			})
			if err != nil {
				refused++
			}
		}
		if refused == 0 {
			t.Error("no damage was noticed")
		}
	})
}
