package pod

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/caulk-dev/caulk/internal/collect/workload"
)

const (
	namePrefix = "caulk-"
	// leaseFile is written for as long as caulk wants the container.
	leaseFile = "/tmp/caulk.lease"
	// startPatience allows for the pull of a small image.
	startPatience = 3 * time.Minute
	pollInterval  = 500 * time.Millisecond
)

// command ends the container once a whole period has passed with no lease, which is at most two
// periods after the last.
func (o *AttachOptions) command() []string {
	return []string{"sh", "-c", fmt.Sprintf("while sleep %.0f; do rm %s 2>/dev/null || exit 0; done", o.period().Seconds(), leaseFile)}
}

func (o *AttachOptions) period() time.Duration { return (o.Deadline / 2).Truncate(time.Second) }

// reusable returns the latest of caulk's containers beside c that has neither ended nor failed.
func (at *attachment) reusable(c container) (corev1.EphemeralContainer, bool) {
	for _, spec := range slices.Backward(c.pod.Spec.EphemeralContainers) {
		_, known := privilegeOf(spec)
		if known && strings.HasPrefix(spec.Name, namePrefix) && spec.TargetContainerName == c.spec.Name && spec.Image == at.opts.Image &&
			slices.Equal(spec.Command, at.opts.command()) && !at.useless[spec.Name] && ephemeralState(c.pod, spec.Name).Terminated == nil {
			return spec, true
		}
	}
	return corev1.EphemeralContainer{}, false
}

func ephemeralState(pod *corev1.Pod, name string) corev1.ContainerState {
	for _, status := range pod.Status.EphemeralContainerStatuses {
		if status.Name == name {
			return status.State
		}
	}
	return corev1.ContainerState{}
}

func addCall(pod *corev1.Pod) call { return podCall("patch", pod, "ephemeralcontainers") }

// add is the one change that caulk makes to a cluster.
func (at *attachment) add(ctx context.Context, a *api, c container) (corev1.EphemeralContainer, *fault) {
	if at.privilege == nil {
		at.privilege = new(leastFor(c))
	}
	spec := corev1.EphemeralContainer{TargetContainerName: c.spec.Name, EphemeralContainerCommon: corev1.EphemeralContainerCommon{
		Name: namePrefix + strings.ToLower(rand.Text()[:5]), Image: at.opts.Image, ImagePullPolicy: corev1.PullIfNotPresent,
		Command: at.opts.command(), SecurityContext: at.privilege.securityContext(c),
	}}
	if at.added >= maxAdded {
		return spec, &fault{
			cause: fmt.Sprintf("%d containers were added to pod %s in vain, and none can be removed", maxAdded, c.pod.Name), lasting: true,
			next: "Mend what the earlier warnings name, and run caulk again.",
		}
	}
	var patch struct {
		// The UID keeps the change from a new pod of the same name.
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			Added []corev1.EphemeralContainer `json:"ephemeralContainers"`
		} `json:"spec"`
	}
	patch.Metadata.UID, patch.Spec.Added = c.pod.UID, []corev1.EphemeralContainer{spec}
	body, _ := json.Marshal(patch)
	status, answer, err := a.submit(ctx, addCall(c.pod), http.MethodPatch, "application/strategic-merge-patch+json", body)
	if status != http.StatusOK {
		return spec, at.refusal(a, c, status, answer, err)
	}
	at.added++
	at.opts.Say(fmt.Sprintf("Added container %s to pod %s, as %s. It ends within %s of caulk, and its name stays in the pod.",
		spec.Name, c.pod.Name, at.privilege, strings.Replace(at.opts.Deadline.String(), "m0s", "m", 1)))
	return spec, nil
}

// refusal tells the API server's reasons apart, which share one status.
func (at *attachment) refusal(a *api, c container, status int, answer []byte, err error) *fault {
	var said metav1.Status
	_ = json.Unmarshal(answer, &said) // Anything else has no message.
	_, violations, isPodSecurity := strings.Cut(said.Message, "violates PodSecurity ")
	level, _, _ := strings.Cut(violations, ": ")
	f := &fault{lasting: true}
	switch {
	case strings.Contains(said.Message, "cannot patch resource"):
		return roleFault(addCall(c.pod))
	case isPodSecurity && at.privilege.tracing && at.because != nil:
		f.cause = fmt.Sprintf("the agent may not read the program without CAP_SYS_PTRACE, since %s, and Pod Security %s forbids that capability", at.because.Cause(), level)
		f.next = fmt.Sprintf("Label namespace %s pod-security.kubernetes.io/enforce=privileged for as long as caulk attaches, or run caulk with --pid on node %s.",
			c.pod.Namespace, c.pod.Spec.NodeName)
	case isPodSecurity:
		f.cause = "Pod Security judges the whole pod again when a container is added, and it violates " + violations
		f.next = "Relax pod-security.kubernetes.io/enforce on namespace " + c.pod.Namespace + " for as long as caulk attaches."
	case said.Message != "" && slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusUnprocessableEntity}, status):
		f.cause = "the API server refused the ephemeral container: " + strings.TrimRight(said.Message, ". \n")
		f.next = "If a policy wants another registry, give --attach-image; otherwise ask for an exception to it."
	default:
		return a.fault(addCall(c.pod), status, err)
	}
	return f
}

// await returns when the container runs, and brings c up to date.
func (at *attachment) await(ctx context.Context, a *api, c *container, name string) *fault {
	describe := fmt.Sprintf("kubectl describe pod %s -n %s", c.pod.Name, c.pod.Namespace)
	for start := time.Now(); ephemeralState(c.pod, name).Running == nil; {
		if !pause(ctx) || time.Since(start) > startPatience {
			return &fault{cause: "container " + name + " has not started", next: "See why with " + describe + ". caulk uses it once it runs."}
		}
		now, f := a.latest(ctx, *c)
		if f != nil {
			return f
		}
		if now.run() != c.run() || !now.isRunning() {
			return endedFault(*c)
		}
		*c = now
		switch state := ephemeralState(c.pod, name); {
		case state.Terminated != nil:
			return imageFault(at.opts.Image)
		case state.Waiting == nil:
		case strings.Contains(state.Waiting.Reason, "Image"):
			return &fault{
				cause: "node " + c.pod.Spec.NodeName + " cannot pull the image " + at.opts.Image, lasting: true,
				next: "Give --attach-image a copy of BusyBox in a registry that the node can reach.",
			}
		case strings.HasSuffix(state.Waiting.Reason, "Error"):
			return &fault{cause: "the kubelet cannot start container " + name + " (" + state.Waiting.Reason + ")", next: "See why with " + describe + ".", lasting: true}
		}
	}
	return nil
}

func imageFault(image string) *fault {
	return &fault{
		cause: "the agent cannot be started in the image " + image, lasting: true,
		next: "Give --attach-image one that has sh, sleep, rm, uname, head and chmod, and a /tmp that anyone can write to and run from, as BusyBox has.",
	}
}

// latest returns the container as it is now.
func (a *api) latest(ctx context.Context, c container) (container, *fault) {
	pod, f := named[corev1.Pod](ctx, a, workload.Ref{Kind: workload.Pod, Name: c.pod.Name, Namespace: c.pod.Namespace})
	if f != nil {
		return c, f
	}
	return containerOf(pod, c.spec.Name)
}

// pause waits between two polls, and reports whether there may be another.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pollInterval):
		return true
	}
}

// forbids is true only if the API server says that the role does not allow a call.
func (a *api) forbids(ctx context.Context, c call) bool {
	question := fmt.Appendf(nil, `{"spec":{"resourceAttributes":{"verb":%q,"namespace":%q,"resource":%q,"subresource":%q,"name":%q}}}`,
		c.verb, c.namespace, c.resource, c.subresource, c.name)
	review := call{verb: "create", group: "authorization.k8s.io", resource: "selfsubjectaccessreviews"}
	status, answer, _ := a.submit(ctx, review, http.MethodPost, "application/json", question)
	var verdict struct{ Status struct{ Allowed *bool } }
	return status == http.StatusCreated && json.Unmarshal(answer, &verdict) == nil && verdict.Status.Allowed != nil && !*verdict.Status.Allowed
}

// architecture is the node's, or the likeliest where the role does not show nodes. The container has the last word.
func (a *api) architecture(ctx context.Context, c container) string {
	node, f := get[corev1.Node](ctx, a, call{verb: "get", resource: "nodes", name: c.pod.Spec.NodeName})
	if f == nil && node.Status.NodeInfo.Architecture == "arm64" {
		return "arm64"
	}
	return "amd64"
}

// submit sends a body, and returns the answer whatever its status.
func (a *api) submit(ctx context.Context, c call, method, contentType string, body []byte) (status int, answer []byte, err error) {
	const maxAnswer = 4 << 20 // more than etcd keeps of one object
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, a.url(c).String(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := a.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	return response.StatusCode, answer, err
}
