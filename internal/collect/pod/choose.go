package pod

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/caulk-dev/caulk/internal/collect/workload"
)

// leaseSlack allows for a clock that differs from the lease holder's.
const leaseSlack = 5 * time.Minute

// A choice is the container to sample, and why its pod was taken.
type choice struct {
	container
	// why is empty if there was only one.
	why string
	// lease is the name of the lease that the pod holds, if it was taken as the leader.
	lease string
}

func (c choice) String() string {
	text := fmt.Sprintf("container %s of pod %s", c.spec.Name, c.pod.Name)
	if c.why != "" {
		text += ", " + c.why
	}
	return text
}

// A search says which containers will do.
type search struct {
	ref       workload.Ref
	container string
	// node, if set, is the only one to look on. avoid is the UID of a pod to pass over.
	node, avoid string
}

// choose takes the leader of the running replicas, or else the largest, or else the oldest. If
// none runs, it takes one that can tell why.
func (a *api) choose(ctx context.Context, s search, now time.Time) (choice, *fault) {
	pods, selector, f := a.pods(ctx, s.ref)
	if f != nil {
		return choice{}, f
	}
	all, f := s.candidates(pods)
	if f != nil {
		return choice{}, f
	}
	running := slices.DeleteFunc(slices.Clone(all), func(c container) bool { return !c.isRunning() })
	if staying := slices.DeleteFunc(slices.Clone(running), func(c container) bool { return c.pod.DeletionTimestamp != nil }); len(staying) > 0 {
		running = staying
	}
	switch len(running) {
	case 0:
		for _, c := range slices.Backward(all) {
			if c.wasKilled() && !c.isFinished() {
				return choice{container: c}, nil
			}
		}
		return choice{container: all[len(all)-1]}, nil
	case 1:
		return choice{container: running[0]}, nil
	}

	of := fmt.Sprintf(" of %d replicas", len(running))
	leader, leaseFault := a.leader(ctx, running, now)
	if leader.lease != "" {
		leader.why = "the leader" + of + " (it holds the lease " + leader.lease + ")"
		return leader, nil
	}
	noLeader := "no single leader"
	if leaseFault != nil {
		noLeader = "leader unknown: " + leaseFault.cause
	}
	largest, sizeFault := a.largest(ctx, running, selector)
	if sizeFault == nil {
		return choice{container: largest, why: "the largest" + of + " (" + noLeader + ")"}, nil
	}
	return choice{container: running[0], why: "the oldest" + of + " (" + noLeader + "; sizes unknown: " + sizeFault.cause + ")"}, nil
}

// candidates returns at least one container, the oldest pod's first.
func (s search) candidates(pods []corev1.Pod) ([]container, *fault) {
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	none := &fault{
		cause: fmt.Sprintf("there are no pods for %s in namespace %s", s.ref, s.ref.Namespace),
		next:  fmt.Sprintf("See kubectl get pods --show-labels -n %s, or give another namespace with -n.", s.ref.Namespace),
	}
	var all []container
	for i := range pods {
		switch c, f := containerOf(&pods[i], s.container); {
		case s.node != "" && pods[i].Spec.NodeName != s.node:
		case s.avoid != "" && string(pods[i].UID) == s.avoid:
			none = &fault{cause: "pod " + pods[i].Name + " is the one that is being diagnosed", next: "Name another to compare it with."}
		case f != nil:
			none = f
		default:
			all = append(all, c)
		}
	}
	if len(all) == 0 {
		return nil, none
	}
	return all, nil
}

// pods returns the pods that ref names, and their selector if it is not one pod.
func (a *api) pods(ctx context.Context, ref workload.Ref) ([]corev1.Pod, string, *fault) {
	if ref.Kind == workload.Pod {
		pod, f := named[corev1.Pod](ctx, a, ref)
		if f != nil {
			return nil, "", f
		}
		return []corev1.Pod{*pod}, "", nil
	}
	selector := ref.Selector
	if selector == "" {
		owner, f := named[struct {
			Spec struct{ Selector *metav1.LabelSelector }
		}](ctx, a, ref)
		if f != nil {
			return nil, "", f
		}
		parsed, err := metav1.LabelSelectorAsSelector(owner.Spec.Selector)
		if err != nil || parsed.String() == "" {
			return nil, "", &fault{cause: ref.String() + " has no selector that can be used", next: "Name one of its pods."}
		}
		selector = parsed.String()
	}
	list, f := get[corev1.PodList](ctx, a, call{verb: "list", namespace: ref.Namespace, resource: "pods", query: url.Values{"labelSelector": {selector}}})
	if f != nil {
		return nil, "", f
	}
	// Operators made from one scaffold have one selector, so labels alone do not tell whose a pod is.
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return belongsElsewhere(&pod, ref) }), selector, nil
}

func named[T any](ctx context.Context, a *api, ref workload.Ref) (*T, *fault) {
	object, f := get[T](ctx, a, call{verb: "get", group: ref.Kind.Group(), namespace: ref.Namespace, resource: ref.Kind.Resource(), name: ref.Name})
	if f != nil && f.status == http.StatusNotFound {
		return nil, &fault{
			status: f.status,
			cause:  fmt.Sprintf("there is no %s %s in namespace %s", strings.ToLower(string(ref.Kind)), ref.Name, ref.Namespace),
			next:   fmt.Sprintf("List them with kubectl get %s -n %s, or give another namespace with -n.", ref.Kind.Resource(), ref.Namespace),
		}
	}
	return object, f
}

// ownerOf returns the workload that would replace a pod, if there is one.
func ownerOf(pod *corev1.Pod) (workload.Ref, bool) {
	owner := metav1.GetControllerOf(pod)
	if owner == nil || !slices.Contains(workload.Kinds(), workload.Kind(owner.Kind)) {
		return workload.Ref{}, false
	}
	ref := workload.Ref{Kind: workload.Kind(owner.Kind), Name: owner.Name, Namespace: pod.Namespace}
	if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels["pod-template-hash"]); ok && ref.Kind == workload.ReplicaSet {
		ref.Kind, ref.Name = workload.Deployment, name
	}
	return ref, true
}

func belongsElsewhere(pod *corev1.Pod, ref workload.Ref) bool {
	owner, owned := ownerOf(pod)
	switch {
	case !owned || ref.Selector != "" || owner == ref:
		return false
	case ref.Kind == workload.Deployment && owner.Kind == workload.ReplicaSet:
		return !strings.HasPrefix(owner.Name, ref.Name+"-")
	}
	direct := metav1.GetControllerOf(pod)
	return direct.Kind != string(ref.Kind) || direct.Name != ref.Name
}

func leaseCall(verb, namespace, name string) call {
	return call{verb: verb, group: coordinationv1.GroupName, namespace: namespace, resource: "leases", name: name}
}

// leader returns the one replica that holds a lease, or the zero choice. Where several do, the
// leases are of shards or members, and tell of no leader.
func (a *api) leader(ctx context.Context, replicas []container, now time.Time) (choice, *fault) {
	leases, f := get[coordinationv1.LeaseList](ctx, a, leaseCall("list", replicas[0].pod.Namespace, ""))
	if f != nil {
		return choice{}, f
	}
	var holders []choice
	for _, c := range replicas {
		if i := slices.IndexFunc(leases.Items, func(lease coordinationv1.Lease) bool { return holds(c.pod, lease.Spec, now) && c.mayOwn(lease) }); i >= 0 {
			holders = append(holders, choice{container: c, lease: leases.Items[i].Name})
		}
	}
	if len(holders) != 1 {
		return choice{}, nil
	}
	return holders[0], nil
}

func holds(pod *corev1.Pod, lease coordinationv1.LeaseSpec, now time.Time) bool {
	if lease.HolderIdentity == nil {
		return false
	}
	if lease.RenewTime != nil && lease.LeaseDurationSeconds != nil &&
		now.Sub(lease.RenewTime.Time) > time.Duration(*lease.LeaseDurationSeconds)*time.Second+leaseSlack {
		return false
	}
	return holder(lease) == pod.Name || pod.Spec.HostNetwork && holder(lease) == pod.Spec.NodeName
}

// holder goes by client-go's custom: it is the host name, with or without "_" and a UUID.
func holder(lease coordinationv1.LeaseSpec) string {
	host, _, _ := strings.Cut(*lease.HolderIdentity, "_")
	return host
}

// mayOwn is false of a lease that could be another component's. Every pod on the host's network has the
// node's name for its own, so then the lease must be named after the program, or be in its arguments.
func (c container) mayOwn(lease coordinationv1.Lease) bool {
	if holder(lease.Spec) == c.pod.Name {
		return true
	}
	names, words := []string{c.spec.Name}, slices.Concat(c.spec.Command, c.spec.Args)
	if owner, owned := ownerOf(c.pod); owned {
		names = append(names, owner.Name)
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.HasPrefix(lease.Name+"-", name+"-") || strings.HasSuffix(name, "-"+lease.Name)
	}) || slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix("="+word, "="+lease.Name) })
}

func (a *api) largest(ctx context.Context, replicas []container, selector string) (container, *fault) {
	c := usageCall("list", replicas[0].pod.Namespace, "")
	c.query = url.Values{"labelSelector": {selector}}
	list, f := get[struct{ Items []podUsage }](ctx, a, c)
	if f != nil {
		return container{}, usageFault(f)
	}
	var largest container
	var most int64
	for _, replica := range replicas {
		for _, usage := range list.Items {
			if size := usage.of(replica); size > most {
				largest, most = replica, size
			}
		}
	}
	if most == 0 {
		return largest, noUsageYet()
	}
	return largest, nil
}
