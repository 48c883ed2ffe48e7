package pod

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"
	utilexec "k8s.io/client-go/util/exec"

	"github.com/caulk-dev/caulk/internal/agent"
)

const (
	// launch names the processor, takes the agent's size and then the agent, and becomes it. caulk
	// sends no more until the agent has spoken, so head cannot read too far. Huge pages would add 2 MiB at a time.
	launch = `set -e; : >"$2"; uname -m; read size; file=/tmp/caulk-agent.$$; head -c "$size" >$file; chmod 700 $file; export GODEBUG=disablethp=1; exec $file "$@"`
	// staysPerPeriod renews the lease often enough to survive a few slow round trips.
	staysPerPeriod = 5
	// maxSilence is far longer than the agent takes to study an executable, or to copy a heap.
	maxSilence = 5 * time.Minute
)

// A session is one run of the agent, over one exec.
type session struct {
	name      string
	privilege privilege
	// stale means that the container was there already, and turned out to have ended.
	stale  bool
	client *agent.Client

	request call
	from    *io.PipeReader
	to      *io.PipeWriter
	silence *time.Timer
	cancel  func()

	// The outcome of the exec is set when ended is closed.
	ended  chan struct{}
	status int
	err    error
}

// start runs launch in the container. The session outlives the request that began it.
func (at *attachment) start(a *api, c container, spec corev1.EphemeralContainer) *session {
	ctx, cancel := context.WithCancel(quiet(context.Background()))
	s := &session{name: spec.Name, request: podCall("create", c.pod, "exec"), ended: make(chan struct{})}
	s.privilege, _ = privilegeOf(spec)
	_, id, _ := strings.Cut(c.status.ContainerID, "://")
	s.request.query = url.Values{
		"container": {spec.Name}, "stdin": {"true"}, "stdout": {"true"}, "stderr": {"true"},
		"command": {"sh", "-c", launch, "caulk", id, leaseFile, at.opts.period().String()},
	}
	stdin, to := io.Pipe()
	from, stdout := io.Pipe()
	s.from, s.to = from, to
	s.cancel = func() {
		_, _ = to.Close(), stdout.Close()
		cancel()
	}
	s.silence = time.AfterFunc(maxSilence, s.cancel)
	go func() {
		defer s.cancel()
		defer close(s.ended)
		s.status, s.err = a.converse(ctx, s.request, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout, Stderr: io.Discard})
	}()
	return s
}

// Read gives what the agent sends, and puts off the end of caulk's patience.
func (s *session) Read(data []byte) (int, error) {
	s.silence.Reset(maxSilence)
	defer s.silence.Stop()
	return s.from.Read(data)
}

// greet sends the agent, and keeps it and its container alive from then on.
func (s *session) greet(ctx context.Context, at *attachment, c container) error {
	defer context.AfterFunc(ctx, s.cancel)()
	from := bufio.NewReader(s)
	line, err := from.ReadSlice('\n')
	if err != nil {
		return fmt.Errorf("%w: %w", agent.ErrLink, err)
	}
	arch, known := map[string]string{"x86_64\n": "amd64", "aarch64\n": "arm64"}[string(line)]
	if !known {
		return &fault{cause: "node " + c.pod.Spec.NodeName + " is neither amd64 nor arm64", next: "Use the program's pprof endpoint.", lasting: true}
	}
	executable, f := at.agentFor(ctx, arch)
	if f != nil {
		return f
	}
	s.silence.Reset(maxSilence)
	// If these fail, so does the greeting.
	_, _ = fmt.Fprintln(s.to, len(executable))
	_, _ = s.to.Write(executable)
	if s.client, err = agent.Greet(from, s.to); err != nil {
		return err
	}
	go func() {
		ticker := time.NewTicker(at.opts.period() / staysPerPeriod)
		defer ticker.Stop()
		for {
			select {
			case <-s.ended:
				return
			case <-ticker.C:
				s.client.Stay()
			}
		}
	}()
	return nil
}

func (s *session) do(ctx context.Context, work func(*agent.Client) error) error {
	defer context.AfterFunc(ctx, s.cancel)()
	return work(s.client)
}

// close ends the agent's input, at which it exits.
func (s *session) close() {
	s.silence.Stop()
	s.cancel()
	<-s.ended
}

// linkFault explains a closed session that ended while the target ran on.
func (s *session) linkFault(a *api, c container, opts *AttachOptions) *fault {
	const killed = 128 + 9
	exit, exited := errors.AsType[utilexec.CodeExitError](s.err)
	switch {
	case s.status != 0:
		return a.fault(s.request, s.status, s.err)
	case exited && exit.Code == killed:
		return &fault{
			cause: "the agent was killed, as happens when the program ends or the pod runs out of memory",
			next:  fmt.Sprintf("See which with kubectl describe pod %s -n %s.", c.pod.Name, c.pod.Namespace),
		}
	case exited && s.client == nil:
		return imageFault(opts.Image)
	}
	return &fault{cause: "the connection to the agent was lost", next: "The program runs on, and the agent ends by itself. caulk can attach again."}
}
