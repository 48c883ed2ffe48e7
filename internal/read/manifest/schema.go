package manifest

// These are the few fields of Kubernetes's API that bear on memory. Quantities and times are kept as
// text, so that one bad value does not lose the rest.

type object struct {
	Metadata metadata
	Spec     struct {
		Pod         podSpec `yaml:",inline"`
		Template    template
		JobTemplate struct{ Spec struct{ Template template } } `yaml:"jobTemplate"`
	}
	Status struct {
		Containers     []containerStatus `yaml:"containerStatuses"`
		InitContainers []containerStatus `yaml:"initContainerStatuses"`
	}
}

type metadata struct {
	Name, Namespace string
	Annotations     struct {
		DefaultContainer string `yaml:"kubectl.kubernetes.io/default-container"`
	}
}

type template struct {
	Metadata metadata
	Spec     podSpec
}

type podSpec struct {
	Containers     []container
	InitContainers []container `yaml:"initContainers"`
	Resources      requirements
	Volumes        []volume
}

type container struct {
	Name, Image   string
	RestartPolicy string `yaml:"restartPolicy"`
	Resources     requirements
	Env           []variable
	EnvFrom       []struct{ Prefix string } `yaml:"envFrom"`
	VolumeMounts  []struct {
		Name      string
		MountPath string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

type requirements struct {
	Limits, Requests struct{ Memory string }
}

type variable struct {
	Name, Value string
	ValueFrom   *struct {
		Resource *resourceField `yaml:"resourceFieldRef"`
	} `yaml:"valueFrom"`
}

type resourceField struct {
	ContainerName     string `yaml:"containerName"`
	Resource, Divisor string
}

type volume struct {
	Name     string
	EmptyDir struct {
		Medium    string
		SizeLimit string `yaml:"sizeLimit"`
	} `yaml:"emptyDir"`
}

type containerStatus struct {
	Name         string
	RestartCount int `yaml:"restartCount"`
	State        state
	LastState    state `yaml:"lastState"`
	Resources    requirements
}

type state struct {
	Terminated struct {
		Reason     string
		StartedAt  string `yaml:"startedAt"`
		FinishedAt string `yaml:"finishedAt"`
	}
}
