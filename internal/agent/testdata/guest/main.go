// Guest is the init of the tests' arm64 machine. It starts /program with its own arguments, reads it
// through /agent, and leaves /out as a tar archive in the memory that it shares with the host.
package main

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/caulk-dev/caulk/internal/agent"
	"github.com/caulk-dev/caulk/internal/collect/memory"
)

const sharedMemory = "/sys/bus/pci/devices/0000:00:02.0/"

func main() {
	outcome := "done"
	for _, step := range []func() error{mount, start, read, handOver} {
		if err := step(); err != nil {
			outcome = err.Error()
			break
		}
	}
	fmt.Println("\nguest:", outcome)
	time.Sleep(time.Hour) // The kernel panics when init exits.
}

func mount() error {
	err := errors.Join(os.MkdirAll("/out/read", 0o755), os.MkdirAll("/tmp", 0o755))
	for dir, kind := range map[string]string{"/proc": "proc", "/sys": "sysfs", "/dev": "devtmpfs", "/cgroup": "cgroup2"} {
		err = errors.Join(err, os.MkdirAll(dir, 0o755), syscall.Mount(kind, dir, kind, 0, ""))
	}
	return errors.Join(err, os.Mkdir("/cgroup/program", 0o755))
}

func start() error {
	group, err := os.Open("/cgroup/program")
	if err != nil {
		return err
	}
	program := exec.Command("/program", os.Args[1:]...)
	program.Stderr, program.SysProcAttr = os.Stderr, &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(group.Fd())}
	output, _ := program.StdoutPipe()
	if err := program.Start(); err != nil {
		return err
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if fmt.Println(lines.Text()); strings.HasPrefix(lines.Text(), "ready") {
			return nil
		}
	}
	return errors.New("the program ended")
}

func read() error {
	cmd := exec.Command("/agent", "program", "/tmp/lease", "1h")
	cmd.Stderr = os.Stderr
	to, _ := cmd.StdinPipe()
	from, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		return err
	}
	client, err := agent.Greet(from, to)
	if err != nil {
		return err
	}
	var files memory.Assembler
	if _, err := client.Read(files.Add); err != nil {
		return err
	}
	sample, err := files.Sample()
	for _, file := range sample.Files {
		err = errors.Join(err, os.WriteFile("/out/read/"+file.Name, file.Data, 0o600))
	}
	if err != nil {
		return err
	}
	snapshot, err := os.Create("/out/read/heap.snapshot")
	if err != nil {
		return err
	}
	_, err = client.Capture(time.Hour, snapshot)
	return errors.Join(err, snapshot.Close())
}

func handOver() error {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	if err := errors.Join(w.AddFS(os.DirFS("/out")), w.Close(), os.WriteFile(sharedMemory+"enable", []byte("1"), 0)); err != nil {
		return err
	}
	device, err := os.OpenFile(sharedMemory+"resource2_wc", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	shared, err := syscall.Mmap(int(device.Fd()), 0, archive.Len(), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	copy(shared, archive.Bytes())
	return err
}
