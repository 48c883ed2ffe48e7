package vm

import (
	"embed"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/caulk-dev/caulk/e2e/cluster"
	"github.com/caulk-dev/caulk/e2e/conda"
	"github.com/caulk-dev/caulk/e2e/harness"
)

const (
	// NodeName is what pods give as their nodeName. There is no scheduler.
	NodeName = "vm"
	// QEMU's network has the guest at guestAddress, and the host's loopback at hostAddress. The test's
	// namespace has guestAddress too, where QEMU listens, since nodes/proxy refuses a loopback address.
	guestAddress, hostAddress = "10.0.2.15", "10.0.2.2"
	kubeletPort, shellPort    = 10250, 2222

	// insideVariable is set in the test binary that has a network namespace of its own.
	insideVariable = "CAULK_E2E_ISOLATED"
)

//go:embed guest
var guest embed.FS

// nodeParts are the paths of what a node is made from.
type nodeParts struct {
	qemu, mke2fs, kernel, kubelet string
	userland                      []string
}

func getNodeParts(t testing.TB) nodeParts {
	t.Helper()
	parts := nodeParts{
		qemu: installed(t, "qemu-system-x86_64", "qemu-system-x86"), mke2fs: installed(t, "mke2fs", "e2fsprogs"),
		kernel: unpacked(t, "linux-image-cloud-amd64"), kubelet: conda.Program(t, "kubernetes-node", cluster.KubernetesVersion, "kubelet"),
	}
	for _, pkg := range []string{"busybox-static", "libc6", "libseccomp2", "containerd", "runc", "containernetworking-plugins"} {
		parts.userland = append(parts.userland, unpacked(t, pkg))
	}
	return parts
}

// Isolate runs a top-level test again, in a network namespace with no way out, and returns true only
// there. Before that, with the network, it installs what a node needs and calls prepare. Both runs get
// one folder.
func Isolate(t *testing.T, prepare func(dir string)) (dir string, inside bool) {
	t.Helper()
	if dir = os.Getenv(insideVariable); dir != "" {
		run(t, "", busybox(t), "ip", "link", "set", "lo", "up")
		run(t, "", busybox(t), "ip", "address", "add", guestAddress+"/32", "dev", "lo")
		// The guest drops what seems to come from its own address.
		run(t, "", busybox(t), "ip", "route", "replace", "local", guestAddress, "dev", "lo", "table", "local", "src", "127.0.0.1")
		return dir, true
	}
	getNodeParts(t)
	cluster.ServerProgram(t, "kube-apiserver")
	conda.Program(t, "etcd", cluster.EtcdVersion, "etcd")
	dir = t.TempDir()
	prepare(dir)

	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), insideVariable+"="+dir), t.Output(), t.Output()
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	must(t, cmd.Run())
	return dir, false
}

// StartNode starts a control plane, and a machine whose kubelet joins it. The machine has the images,
// and the files of a folder in /usr/bin. Call it only where Isolate has returned true.
func StartNode(t testing.TB, programs string, images ...Image) *cluster.Cluster {
	t.Helper()
	if os.Getenv(insideVariable) == "" {
		t.Fatal("a node needs a network namespace of its own")
	}
	parts := getNodeParts(t)
	c := cluster.New(t, "--kubelet-preferred-address-types=InternalIP")
	pause := Image{Name: "example.test/pause:1", User: "65535:65535", Entrypoint: []string{"sleep", "1000000"}, Shell: true}
	network := "user,id=net"
	for _, port := range []int{kubeletPort, shellPort} {
		network += fmt.Sprintf(",hostfwd=tcp:%s:%d-:%[2]d", guestAddress, port)
	}
	// One processor leaves a core to the host. Two spin on each other's locks whenever the host is busy.
	machine := harness.Start(t, parts.qemu, "-accel", "tcg", "-cpu", "qemu64", "-smp", "1", "-m", "2G", "-nodefaults", "-nographic", "-serial", "stdio", "-no-reboot",
		"-netdev", network, "-device", "virtio-net-pci,netdev=net,romfile=", "-drive", "if=virtio,format=raw,cache=unsafe,file="+parts.disk(t, c, programs, append(images, pause)),
		"-kernel", only(t, parts.kernel, "boot/vmlinuz-*"), "-initrd", parts.initramfs(t), "-append", "console=ttyS0 quiet panic=-1 mitigations=off init_on_alloc=0 no_timer_check clocksource=tsc tsc=reliable")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(Shell(t, "tail -n 15 /var/log/kubelet /var/log/containerd | cut -c 1-400"))
		}
	})
	awaitOutput(t, machine, "guest: started")
	return c
}

func (p nodeParts) initramfs(t testing.TB) string {
	t.Helper()
	root := t.TempDir()
	script, err := guest.ReadFile("guest/initramfs.sh")
	must(t, err)
	write(t, filepath.Join(root, "init"), script)
	put(t, busybox(t), filepath.Join(root, "busybox"))
	for i, module := range []string{
		"drivers/virtio/virtio_ring", "drivers/virtio/virtio", "drivers/virtio/virtio_pci_modern_dev", "drivers/virtio/virtio_pci_legacy_dev",
		"drivers/virtio/virtio_pci", "drivers/block/virtio_blk", "net/core/failover", "drivers/net/net_failover", "drivers/net/virtio_net",
		"drivers/net/veth", "fs/overlayfs/overlay",
	} {
		put(t, only(t, p.kernel, "lib/modules/*/kernel/"+module+".ko"), filepath.Join(root, fmt.Sprintf("modules/%02d.ko", i)))
	}
	return initramfs(t, root)
}

func (p nodeParts) disk(t testing.TB, c *cluster.Cluster, programs string, images []Image) string {
	t.Helper()
	root, disk := t.TempDir(), filepath.Join(t.TempDir(), "disk")
	for _, files := range p.userland {
		put(t, files+"/.", root)
	}
	must(t, os.RemoveAll(filepath.Join(root, "etc")))
	files, err := fs.Sub(guest, "guest")
	must(t, err)
	must(t, os.CopyFS(root, files))
	put(t, p.kubelet, filepath.Join(root, "usr/bin/kubelet"))
	put(t, programs+"/.", filepath.Join(root, "usr/bin"))
	for i, image := range images {
		write(t, filepath.Join(root, fmt.Sprintf("images/%d.tar", i)), image.archive(t))
	}

	serving, client := c.CA.IssueServer(t), c.CA.IssueClient(t, "system:node:"+NodeName, "system:masters")
	_, port, err := net.SplitHostPort(c.URL[len("https://"):])
	must(t, err)
	for name, data := range map[string][]byte{
		"ca.crt": c.CA.PEM(), "serving.crt": serving.Cert, "serving.key": serving.Key, "client.crt": client.Cert, "client.key": client.Key,
		"kubeconfig": fmt.Appendf(nil, `
clusters: [{name: c, cluster: {server: "https://%s:%s", tls-server-name: localhost, certificate-authority: ca.crt}}]
users: [{name: c, user: {client-certificate: client.crt, client-key: client.key}}]
contexts: [{name: c, context: {cluster: c, user: c}}]
current-context: c
`, hostAddress, port),
	} {
		write(t, filepath.Join(root, "etc/kubelet", name), data)
	}
	run(t, "", p.mke2fs, "-q", "-t", "ext4", "-E", "lazy_itable_init=0", "-d", root, disk, "4G")
	return disk
}

// Shell runs a script on the node, and returns what it printed.
func Shell(t testing.TB, script string) string {
	t.Helper()
	conn, err := net.Dial("tcp", net.JoinHostPort(guestAddress, fmt.Sprint(shellPort)))
	must(t, err)
	defer func() { _ = conn.Close() }()
	must(t, conn.SetDeadline(time.Now().Add(guestPatience)))
	_, err = fmt.Fprintf(conn, "exec 2>&1\n%s\nexit\n", script)
	must(t, err)
	output, _ := io.ReadAll(conn) // The end may be a reset.
	return string(output)
}

func write(t testing.TB, path string, data []byte) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, data, 0o755))
}
