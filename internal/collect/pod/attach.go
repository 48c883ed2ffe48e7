package pod

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/caulk-dev/caulk/internal/agent"
	"github.com/caulk-dev/caulk/internal/collect/memory"
	"github.com/caulk-dev/caulk/internal/heap/goruntime"
	"github.com/caulk-dev/caulk/internal/heap/snapshot"
	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// DefaultImage is small, and has sh and the few commands that start the agent.
	DefaultImage = "busybox:1.37"
	// DefaultDeadline outlasts a short loss of the network, and lets a second command use the same container.
	DefaultDeadline = 10 * time.Minute

	// maxAdded is a guess at the ids, the right ones, and CAP_SYS_PTRACE. No container can be removed,
	// so no more are added to a run in which none has worked.
	maxAdded = 3
	// statusLag is how long the kubelet may take to report that a container has ended.
	statusLag = 5 * time.Second
)

// AttachOptions say how to add an ephemeral container to the pod, and run the agent in it.
type AttachOptions struct {
	Image string
	// Deadline is how long the container may outlive caulk's last word to it.
	Deadline time.Duration
	// Usage is the container's memory as the user gave it, for a cluster that tells none. It may be 0.
	Usage int64
	// Agent returns the agent's executable for a GOARCH.
	Agent func(ctx context.Context, arch string) ([]byte, error)
	// Say is told of each change to the pod, and of each long wait.
	Say func(string)
}

// An attachment is the way into the pods that a Source follows.
type attachment struct {
	opts *AttachOptions
	// privilege is the least that is not known to fail, and because is what ruled out a lesser.
	// Both outlive a run, since the next will be like it.
	privilege *privilege
	because   *snapshot.Denial

	// These belong to one run.
	session *session
	// useless has the names of the containers that have failed.
	useless map[string]bool
	added   int
}

func (at *attachment) endRun() {
	at.hangUp()
	at.useless, at.added = nil, 0
}

func (at *attachment) hangUp() {
	if at.session != nil {
		at.session.close()
		at.session = nil
	}
}

// do gives work an agent beside c. If the kernel keeps that one out, it tries one with more privilege.
func (at *attachment) do(ctx context.Context, a *api, c container, work func(*agent.Client) error) *fault {
	if at.session == nil {
		if f := at.check(ctx, a, c); f != nil {
			return f
		}
	}
	for {
		var err error
		if at.session == nil {
			at.session, err = at.enter(ctx, a, &c)
		}
		if err == nil {
			if err = at.session.do(ctx, work); err == nil {
				at.added = 0
				return nil
			}
		}
		failed := at.session
		at.hangUp()
		if f, ok := errors.AsType[*fault](err); ok {
			return f
		}
		denial, denied := errors.AsType[*snapshot.Denial](err)
		switch {
		case denied:
			next, ok := failed.privilege.after(denial)
			if !ok {
				return deniedFault(c, denial)
			}
			at.privilege, at.because = &next, denial
		case ctx.Err() == nil && failed != nil && failed.stale:
		default:
			return at.explain(ctx, a, c, failed, err)
		}
		if at.useless == nil {
			at.useless = map[string]bool{}
		}
		at.useless[failed.name] = true
	}
}

// check finds out, before the pod is changed, all that it can of what would make that useless or harmful.
func (at *attachment) check(ctx context.Context, a *api, c container) *fault {
	switch {
	case !c.isRunning():
		return c.whyDown()
	case c.pod.Annotations[corev1.MirrorPodAnnotationKey] != "":
		return &fault{
			cause: "pod " + c.pod.Name + " is a static pod, which cannot have an ephemeral container", lasting: true,
			next: "Run caulk with --pid on node " + c.pod.Spec.NodeName + ", or use the program's pprof endpoint.",
		}
	case c.pod.Spec.OS != nil && c.pod.Spec.OS.Name != corev1.Linux:
		return &fault{cause: "pod " + c.pod.Name + " does not run on Linux", next: "Use the program's pprof endpoint.", lasting: true}
	}
	if exec := podCall("create", c.pod, "exec"); a.forbids(ctx, exec) {
		return roleFault(exec)
	}
	if _, reusable := at.reusable(c); !reusable && a.forbids(ctx, addCall(c.pod)) {
		return roleFault(addCall(c.pod))
	}
	if _, f := at.agentFor(ctx, a.architecture(ctx, c)); f != nil {
		return f
	}
	return at.checkRoom(ctx, a, c)
}

func (at *attachment) agentFor(ctx context.Context, arch string) ([]byte, *fault) {
	executable, err := at.opts.Agent(ctx, arch)
	if err != nil {
		return nil, &fault{
			cause: "there is no agent for linux/" + arch + ": " + err.Error(), lasting: true,
			next: "Keep the caulk-agent files of the release's archive beside caulk, or install Go.",
		}
	}
	return executable, nil
}

// enter starts an agent in a container that is there, or else in a new one. It brings c up to date.
func (at *attachment) enter(ctx context.Context, a *api, c *container) (*session, error) {
	spec, reused := at.reusable(*c)
	if !reused {
		var f *fault
		if spec, f = at.add(ctx, a, *c); f != nil {
			return nil, f
		}
	}
	if f := at.await(ctx, a, c, spec.Name); f != nil {
		return nil, f
	}
	s := at.start(a, *c, spec)
	err := s.greet(ctx, at, *c)
	// A container that was there may have reached its deadline just now.
	s.stale = reused && errors.Is(err, agent.ErrLink)
	return s, err
}

// explain words the failure of an agent that was let in.
func (at *attachment) explain(ctx context.Context, a *api, c container, s *session, err error) *fault {
	if ctx.Err() != nil {
		return &fault{cause: "caulk was interrupted", next: "The program runs on, and the agent ends by itself."}
	}
	if room, ok := errors.AsType[*goruntime.RoomError](err); ok {
		return roomFault(c, room.Limit, "the agent left, since the program was too near its limit of "+units.Bytes(float64(room.Limit)))
	}
	if errors.Is(err, snapshot.ErrExited) || errors.Is(err, agent.ErrLink) {
		if errors.Is(err, snapshot.ErrExited) || a.hasEnded(ctx, c) {
			return endedFault(c)
		}
		return s.linkFault(a, c, at.opts)
	}
	failure := memory.Explain(err)
	return &fault{cause: failure.Cause, next: failure.Next, lasting: true}
}

// hasEnded reports whether the run is over, or turns out to be within statusLag.
func (a *api) hasEnded(ctx context.Context, c container) bool {
	for start := time.Now(); time.Since(start) < statusLag && pause(ctx); {
		if now, f := a.latest(ctx, c); f != nil || now.run() != c.run() || !now.isRunning() {
			return f == nil || f.lasting
		}
	}
	return false
}

func endedFault(c container) *fault {
	return &fault{
		cause: fmt.Sprintf("container %s of pod %s ended or restarted while it was being read", c.spec.Name, c.pod.Name),
		next:  "Its next run can be attached to as soon as it has started.",
	}
}

func roleFault(c call) *fault {
	return &fault{
		cause: "the role forbids " + c.permission(), lasting: true,
		next: `Ask for a role with "patch" on pods/ephemeralcontainers, which neither edit nor admin has, and "create" on pods/exec.`,
	}
}

func deniedFault(c container, d *snapshot.Denial) *fault {
	f := &fault{cause: "the agent may not read the program in container " + c.spec.Name + ": " + d.Cause(), lasting: true}
	switch d.Barrier {
	case snapshot.Seccomp:
		f.next = "Have the node's default seccomp profile allow ptrace, or use the program's pprof endpoint."
	case snapshot.SecurityModule:
		f.next = "Look for the denial in the node's audit log, or run caulk with --pid on node " + c.pod.Spec.NodeName + "."
	default:
		f.next = "Use the program's pprof endpoint."
	}
	return f
}
