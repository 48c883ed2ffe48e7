package pod

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/caulk-dev/caulk/internal/collect"
)

// manifest returns the pod with only this container, and only the fields that bear on its memory.
// It copies what is listed here and nothing else. Arguments, annotations, labels, probes and
// messages are free text, in which no rule could tell a credential from a setting.
func (c container) manifest() collect.File {
	spec := corev1.Container{
		Name: c.spec.Name, Image: c.spec.Image, Env: runtimeEnv(c.spec.Env),
		Resources: corev1.ResourceRequirements{Limits: c.spec.Resources.Limits, Requests: c.spec.Resources.Requests},
	}
	// That there is one tells the readers that GOMEMLIMIT may be set out of sight.
	for _, from := range c.spec.EnvFrom {
		spec.EnvFrom = append(spec.EnvFrom, corev1.EnvFromSource{Prefix: from.Prefix})
	}
	pod := corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Name: c.pod.Name, Namespace: c.pod.Namespace, UID: c.pod.UID, CreationTimestamp: c.pod.CreationTimestamp},
		Spec:       corev1.PodSpec{Resources: c.pod.Spec.Resources},
		Status: corev1.PodStatus{Phase: c.pod.Status.Phase, ContainerStatuses: []corev1.ContainerStatus{{
			Name: c.spec.Name, Image: c.status.Image, ImageID: c.status.ImageID, Ready: c.status.Ready, RestartCount: c.status.RestartCount,
			Resources: c.resourcesInForce(), State: bareState(c.status.State), LastTerminationState: bareState(c.status.LastTerminationState),
		}}},
	}
	for _, volume := range c.pod.Spec.Volumes {
		i := slices.IndexFunc(c.spec.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume.Name })
		if i >= 0 && volume.EmptyDir != nil && volume.EmptyDir.Medium == corev1.StorageMediumMemory {
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volume.Name, VolumeSource: corev1.VolumeSource{EmptyDir: volume.EmptyDir}})
			spec.VolumeMounts = append(spec.VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: c.spec.VolumeMounts[i].MountPath})
		}
	}
	pod.Spec.Containers = []corev1.Container{spec}
	data, _ := json.MarshalIndent(pod, "", "  ") // It was read from JSON.
	return collect.File{Name: PodFile, Data: append(data, '\n')}
}

// resourcesInForce differ from the spec's while a resize in place is pending. They are nil before
// Kubernetes 1.33.
func (c container) resourcesInForce() *corev1.ResourceRequirements {
	if c.status.Resources == nil {
		return nil
	}
	return &corev1.ResourceRequirements{Limits: c.status.Resources.Limits, Requests: c.status.Resources.Requests}
}

// runtimeEnv keeps the Go runtime's settings, and the variables that are taken from the container's
// resources, to which GOMEMLIMIT may refer.
func runtimeEnv(env []corev1.EnvVar) (kept []corev1.EnvVar) {
	for _, v := range env {
		bare := corev1.EnvVar{Name: v.Name}
		if v.ValueFrom != nil {
			bare.ValueFrom = &corev1.EnvVarSource{ResourceFieldRef: v.ValueFrom.ResourceFieldRef}
		}
		switch v.Name {
		case "GOMEMLIMIT", "GOGC", "GODEBUG", "GOMAXPROCS", "GOTRACEBACK":
			bare.Value = v.Value
		default:
			if v.ValueFrom == nil || v.ValueFrom.ResourceFieldRef == nil {
				continue
			}
		}
		kept = append(kept, bare)
	}
	return kept
}

// bareState leaves out the messages, which may be the end of the program's log.
func bareState(state corev1.ContainerState) corev1.ContainerState {
	bare := corev1.ContainerState{Running: state.Running}
	if waiting := state.Waiting; waiting != nil {
		bare.Waiting = &corev1.ContainerStateWaiting{Reason: waiting.Reason}
	}
	if end := state.Terminated; end != nil {
		bare.Terminated = &corev1.ContainerStateTerminated{ExitCode: end.ExitCode, Reason: end.Reason, StartedAt: end.StartedAt, FinishedAt: end.FinishedAt}
	}
	return bare
}
