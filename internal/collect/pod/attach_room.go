package pod

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/caulk-dev/caulk/internal/units"
)

const (
	// attachRoom is the agent's 16 MiB, the 4 MiB that it leaves the program, and as much again for
	// the age of the cluster's figure.
	attachRoom = 24 * units.MiB
	// ampleRoom is more than a program is likely to have grown by since the last figure.
	ampleRoom = 256 * units.MiB
	// freshPatience is the longest that metrics-server goes between figures by default.
	freshPatience = time.Minute
	// usagePolls spaces out the requests for a page that may be large.
	usagePolls = 6
)

// checkRoom refuses to start anything in a pod whose limit that could reach. An ephemeral container
// has no limit of its own, but counts towards the pod's, at which the kernel kills the largest process.
func (at *attachment) checkRoom(ctx context.Context, a *api, c container) *fault {
	limit := c.limit()
	if limit == 0 {
		return nil
	}
	used, taken, f := a.usage(ctx, c)
	isNew := time.Since(c.status.State.Running.StartedAt.Time) < 2*freshPatience
	if f == nil && limit-used < ampleRoom && limit-used >= attachRoom || f != nil && isNew && at.opts.Usage == 0 {
		at.opts.Say("Waiting for the cluster's next figure of the container's memory, to be sure that there is room.")
		for start, first := time.Now(), taken; taken.Equal(first) && time.Since(start) < freshPatience && ctx.Err() == nil; {
			for range usagePolls {
				pause(ctx)
			}
			if now, then, failed := a.usage(ctx, c); failed == nil {
				used, taken, f = now, then, nil
			}
		}
	}
	switch {
	case f != nil && at.opts.Usage == 0:
		return &fault{
			cause: "the agent counts towards the pod's memory limit, and there is no figure of how much of that is free: " + f.cause,
			next:  `Give the container's memory from your dashboard as --attach-usage, or ask for "get" on pods.metrics.k8s.io or nodes/proxy.`,
		}
	case f != nil:
		used = at.opts.Usage
	}
	if limit-used < attachRoom {
		return roomFault(c, limit, fmt.Sprintf("less than the %s that attaching needs are free under the limit of %s, so the program could be killed",
			units.Bytes(attachRoom), units.Bytes(float64(limit))))
	}
	return nil
}

func roomFault(c container, limit int64, cause string) *fault {
	const added = 64 * units.MiB
	more := fmt.Sprintf(`{"memory":"%dMi"}`, (limit+added)/units.MiB)
	resources := `{"limits":` + more + `}`
	if c.pod.Status.QOSClass == corev1.PodQOSGuaranteed { // A resize may not change the class.
		resources = `{"limits":` + more + `,"requests":` + more + `}`
	}
	return &fault{cause: cause, next: fmt.Sprintf("Run caulk with --pid on node %s, or raise the limit with no restart (Kubernetes 1.33 and later): "+
		`kubectl patch pod %s -n %s --subresource resize -p '{"spec":{"containers":[{"name":%q,"resources":%s}]}}'`,
		c.pod.Spec.NodeName, c.pod.Name, c.pod.Namespace, c.spec.Name, resources)}
}

// limit is the container's memory limit as it stands, or else the pod's, or 0.
func (c container) limit() int64 {
	for _, resources := range []*corev1.ResourceRequirements{c.status.Resources, &c.spec.Resources, c.pod.Spec.Resources} {
		if resources != nil && !resources.Limits.Memory().IsZero() {
			return resources.Limits.Memory().Value()
		}
	}
	return 0
}

// usage returns the working set that counts towards the limit, and when that was measured.
func (a *api) usage(ctx context.Context, c container) (used int64, taken time.Time, _ *fault) {
	charged := []container{c}
	if shared := c.pod.Spec.Resources; shared != nil && shared.Limits.Memory().Value() == c.limit() {
		for _, spec := range lasting(c.pod) {
			if other, f := containerOf(c.pod, spec.Name); f == nil && spec.Name != c.spec.Name && other.isRunning() {
				charged = append(charged, other)
			}
		}
	}
	for _, each := range charged {
		size, then, f := a.usageOf(ctx, each)
		if f != nil {
			return 0, time.Time{}, f
		}
		used, taken = used+size, then
	}
	return used, taken, nil
}

func (a *api) usageOf(ctx context.Context, c container) (used int64, taken time.Time, _ *fault) {
	if files, f := a.cadvisor(ctx, c); f == nil {
		for line := range bytes.Lines(files[0].Data) {
			// After the labels come the value and the time, in milliseconds.
			numbers := strings.Fields(string(line[bytes.LastIndexByte(line, '}')+1:]))
			if bytes.HasPrefix(line, []byte("container_memory_working_set_bytes{")) && len(numbers) == 2 {
				size, _ := strconv.ParseFloat(numbers[0], 64)
				stamp, _ := strconv.ParseInt(numbers[1], 10, 64)
				if size > 0 {
					return int64(size), time.UnixMilli(stamp), nil
				}
			}
		}
	}
	usage, f := get[podUsage](ctx, a, usageCall("get", c.pod.Namespace, c.pod.Name))
	if f != nil {
		return 0, taken, usageFault(f)
	}
	if used = usage.of(c); used <= 0 {
		return 0, taken, noUsageYet()
	}
	return used, usage.Timestamp, nil
}
