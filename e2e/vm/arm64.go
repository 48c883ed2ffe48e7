package vm

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/e2e/harness"
)

// guestPatience is many times what an idle machine needs.
const guestPatience = 10 * time.Minute

// OnARM64 runs a static program on an arm64 machine until it prints a line that starts with "ready",
// and reads it there through the agent. The process has the program's output. The folder has the
// agent's heap.snapshot and profiles in read/, and whatever the program wrote to /out.
func OnARM64(t testing.TB, program string, args ...string) (_ *harness.Process, dir string) {
	t.Helper()
	qemu := installed(t, "qemu-system-aarch64", "qemu-system-arm")
	kernel := only(t, unpacked(t, "debian-installer-12-netboot-arm64"), "usr/lib/debian-installer/images/12/arm64/text/debian-installer/arm64/linux")
	root, dir, shared := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "shared")
	put(t, Static(t, filepath.Join(harness.Root(t), "internal/agent/testdata/guest"), "GOARCH=arm64"), filepath.Join(root, "init"))
	put(t, Static(t, filepath.Join(harness.Root(t), "cmd/caulk-agent"), "GOARCH=arm64"), filepath.Join(root, "agent"))
	put(t, program, filepath.Join(root, "program"))

	// The files come back through a device's memory, since every driver of a disk is a module.
	p := harness.Start(t, qemu, "-M", "virt", "-cpu", "cortex-a72", "-smp", "2", "-m", "2G", "-nodefaults", "-nographic", "-serial", "stdio", "-no-reboot",
		"-object", "memory-backend-file,id=shared,share=on,size=512M,mem-path="+shared, "-device", "ivshmem-plain,memdev=shared,addr=2",
		"-kernel", kernel, "-initrd", initramfs(t, root), "-append", "quiet panic=-1 -- "+strings.Join(args, " "))
	awaitOutput(t, p, "\nguest: ")
	if outcome := p.AwaitLine(t, "guest: "); outcome != "done" {
		t.Fatal(outcome)
	}
	p.Kill()
	run(t, dir, "tar", "-xf", shared)
	return p, dir
}

func awaitOutput(t testing.TB, p *harness.Process, text string) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(time.Second) {
		switch output := p.Output(t); {
		case strings.Contains(output, text):
			return
		case strings.Contains(output, "Kernel panic"), strings.HasPrefix(output, "qemu-system"), time.Since(start) > guestPatience:
			t.Fatalf("the machine never printed %q", text)
		}
	}
}
