package pod

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/caulk-dev/caulk/internal/heap/snapshot"
)

const (
	// distrolessUser is the user and group of the images that Kubebuilder and ko make.
	distrolessUser = 65532
	sysPtrace      = "SYS_PTRACE"
)

// A privilege is what an ephemeral container runs as: the target's user and group, which any Pod
// Security level allows, or root with CAP_SYS_PTRACE alone, which only "privileged" does.
type privilege struct {
	uid, gid int64
	tracing  bool
}

func (p privilege) String() string {
	if p.tracing {
		return "root with only CAP_SYS_PTRACE"
	}
	return fmt.Sprintf("user %d:%d", p.uid, p.gid)
}

// leastFor takes the ids from the status, where the runtime reports them, and else guesses from the spec.
func leastFor(c container) privilege {
	if user := c.status.User; user != nil && user.Linux != nil {
		return privilege{uid: user.Linux.UID, gid: user.Linux.GID}
	}
	pod, own := cmp.Or(c.pod.Spec.SecurityContext, &corev1.PodSecurityContext{}), cmp.Or(c.spec.SecurityContext, &corev1.SecurityContext{})
	// An image's user cannot be seen from here. A wrong guess costs a container, which learns the truth.
	p := privilege{uid: *cmp.Or(own.RunAsUser, pod.RunAsUser, new(int64(distrolessUser)))}
	if p.uid == distrolessUser {
		p.gid = distrolessUser
	}
	p.gid = *cmp.Or(own.RunAsGroup, pod.RunAsGroup, &p.gid)
	return p
}

// after returns the least privilege that could overcome a denial.
func (p privilege) after(d *snapshot.Denial) (privilege, bool) {
	theirs := privilege{uid: d.UID, gid: d.GID}
	switch {
	case p.tracing, d.Barrier == snapshot.YamaForAll, d.Barrier == snapshot.SecurityModule:
		return p, false
	case d.Barrier == snapshot.OtherUser:
		return theirs, theirs != p
	}
	return privilege{tracing: true}, true
}

func (p privilege) securityContext(c container) *corev1.SecurityContext {
	context := &corev1.SecurityContext{
		RunAsUser: &p.uid, RunAsGroup: &p.gid, RunAsNonRoot: new(p.uid != 0), AllowPrivilegeEscalation: new(false),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	switch {
	case p.tracing:
		context.Capabilities.Add = []corev1.Capability{sysPtrace}
	case p.uid == 0:
		// Root may read only a process that has no capability beyond its own, so it gets the target's.
		context.Capabilities = cmp.Or(c.spec.SecurityContext, &corev1.SecurityContext{}).Capabilities.DeepCopy()
		context.AllowPrivilegeEscalation = nil // which CAP_SYS_ADMIN cannot be combined with
	}
	return context
}

// privilegeOf reads back what securityContext wrote.
func privilegeOf(spec corev1.EphemeralContainer) (privilege, bool) {
	context := spec.SecurityContext
	if context == nil || context.RunAsUser == nil || context.RunAsGroup == nil {
		return privilege{}, false
	}
	tracing := *context.RunAsUser == 0 && context.Capabilities != nil && slices.Contains(context.Capabilities.Add, sysPtrace)
	return privilege{*context.RunAsUser, *context.RunAsGroup, tracing}, true
}
