package kubectl

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/manifest"
	"github.com/caulk-dev/caulk/internal/read/page"
)

// A Description is what kubectl describe says of one pod or workload. An excerpt may name neither the
// pod nor the container.
type Description struct {
	// From and To are the indexes of its first and last line.
	From, To   int
	Containers []evidence.Container
}

// maxMounts bounds the mounts that are kept of one container. Pods have a few dozen.
const maxMounts = 1000

var (
	// openers are the keys with which a description, or an excerpt of one, starts.
	openers = []string{
		"Name", "Namespace", "Containers", "Init Containers", "Container ID", "Image", "State", "Last State", "Reason",
		"Restart Count", "Limits",
	}
	mountPattern = regexp.MustCompile(`^(/\S*) from (\S+) \(`)
)

// FindDescriptions returns the descriptions in lines that say something of a container's memory or
// restarts. It goes by their keys, since a paste often loses its indentation. It stops once it has
// more containers than most.
func FindDescriptions(lines []string, most int) []Description {
	var found []Description
	for i := 0; i < len(lines) && most >= 0; i++ {
		if key, _ := field(lines[i]); !slices.Contains(openers, key) && !namesContainer(lines, i) {
			continue
		}
		end := descriptionEnd(lines, i)
		var d describer
		for line := i; line <= end && len(d.containers) <= most; line++ {
			d.read(lines, line)
		}
		if containers := d.result(i); len(containers) > 0 {
			found = append(found, Description{From: i, To: end, Containers: containers})
			most -= len(containers)
		}
		i = end
	}
	return found
}

// field splits "Key:  value". The key is empty for any other line.
func field(line string) (key, value string) {
	key, value, ok := strings.Cut(strings.TrimSpace(line), ":")
	if !ok || (value != "" && value[0] != ' ' && value[0] != '\t') || !isKey(key) {
		return "", ""
	}
	return key, strings.TrimSpace(value)
}

// isKey reports whether a text is up to three words, each of which starts with a letter.
func isKey(text string) bool {
	words := 0
	for i := range len(text) {
		c := text[i]
		letter := 'a' <= c|' ' && c|' ' <= 'z'
		if i == 0 || text[i-1] == ' ' {
			if words++; !letter {
				return false
			}
		} else if !letter && strings.IndexByte(" 0123456789_./()-", c) < 0 {
			return false
		}
	}
	return words > 0 && words <= 3 && !strings.HasSuffix(text, " ")
}

// namesContainer reports whether a line is the heading of a container.
func namesContainer(lines []string, i int) bool {
	key, value := field(lines[i])
	if key == "" || value != "" || key != strings.ToLower(key) || strings.Contains(key, " ") || i+1 == len(lines) {
		return false
	}
	next, _ := field(lines[i+1])
	return next == "Container ID" || next == "Image" || next == "State"
}

// descriptionEnd returns the last line before a blank one, a fence, a sentence or another description.
func descriptionEnd(lines []string, from int) int {
	base := page.Indentation(lines[from])
	first, _ := field(lines[from])
	for i := from + 1; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		key, _ := field(line)
		switch deeper := page.Indentation(lines[i]) > base; {
		case line == "" && i+1 < len(lines) && page.Indentation(lines[i+1]) > base && first == "Name":
			// A container's script or last message may hold one.
		case line == "" && (page.IsElision(lines[i-1]) || i+1 < len(lines) && page.IsElision(lines[i+1])):
		case line == "", line == page.Break:
			return i - 1
		case key == "Name" && !deeper && i+1 < len(lines) && strings.HasPrefix(strings.TrimSpace(lines[i+1]), "Namespace:"):
			return i - 1
		case key == "" && !deeper && isSentence(line):
			return i - 1
		}
	}
	return len(lines) - 1
}

// isSentence tells prose from the lines of a description that have no key: arguments, mounts and columns.
func isSentence(line string) bool {
	return strings.Contains(line, " ") && line[0] != '-' && !strings.Contains(line, "  ") && !strings.Contains(line, " Optional: ") &&
		!mountPattern.MatchString(line)
}

// A describer gathers what the lines of one description say.
type describer struct {
	name, namespace, resource, defaultContainer string
	// section is the last heading inside a container, such as "Limits".
	section         string
	init, inVolumes bool
	containers      []*described
	volume          *evidence.MemoryVolume
	memoryVolumes   map[string]*evidence.MemoryVolume
}

type described struct {
	evidence.Container
	mounts []evidence.MemoryVolume
	// telling is set by a line that only kubectl writes, and that bears on memory.
	telling, init, running bool
	// envShown is set if the excerpt reaches the environment, and envSet if that sets GOMEMLIMIT.
	envShown, envFrom, envSet bool
	// killed is set inside the state that ended in an OOM kill.
	killed  bool
	started time.Time
}

func (d *describer) read(lines []string, i int) {
	key, value := field(lines[i])
	switch {
	case key == "Containers" || key == "Init Containers" || key == "Ephemeral Containers":
		d.init, d.inVolumes = key != "Containers", false
	case key == "Volumes" || key == "Conditions" || key == "Events":
		d.inVolumes = true
	case d.inVolumes:
		d.readVolume(key, value)
	case namesContainer(lines, i):
		d.containers = append(d.containers, &described{Container: evidence.Container{Name: strings.Clone(key)}, init: d.init})
		d.section = ""
	case len(d.containers) > 0:
		d.readContainer(d.containers[len(d.containers)-1], key, value, strings.TrimSpace(lines[i]))
	case key == "Name" && d.name == "":
		d.name, d.resource = strings.Clone(value), "pod"
	case key == "Namespace":
		d.namespace = strings.Clone(value)
	case key == "StrategyType":
		d.resource = "deploy"
	case key == "Pod Template" && d.resource == "pod":
		d.resource = "" // A description does not state its kind.
	case strings.Contains(lines[i], "kubectl.kubernetes.io/default-container:"):
		d.defaultContainer = strings.TrimSpace(lines[i][strings.LastIndexByte(lines[i], ':')+1:])
	case key == "State" || key == "Last State" || key == "Restart Count" || key == "Limits" || key == "Image" ||
		key == "Reason" && value == "OOMKilled":
		d.containers = append(d.containers, &described{init: d.init})
		d.readContainer(d.containers[0], key, value, "")
	}
}

func (d *describer) readContainer(c *described, key, value, line string) {
	switch key {
	case "Image":
		c.Image = strings.Clone(value)
	case "State", "Last State":
		c.running, c.killed, c.started = c.running || (key == "State" && value == "Running"), false, time.Time{}
	case "Reason":
		if value == "OOMKilled" {
			c.OOMKilled, c.killed, c.telling = true, true, true
		}
	case "Started":
		c.started, _ = time.Parse(time.RFC1123Z, value) // zero if unknown
	case "Finished":
		if t, err := time.Parse(time.RFC1123Z, value); err == nil && c.killed && t.After(c.KilledAt) {
			c.KilledAt, c.KilledAfter = t.UTC(), manifest.Lasted(c.started, t)
		}
	case "Restart Count":
		if n, err := strconv.Atoi(value); err == nil && n >= 0 {
			c.Restarts, c.telling = n, true
		}
	case "Limits", "Requests", "Environment", "Mounts", "Environment Variables from":
		d.section = key
		c.envShown, c.envFrom = c.envShown || key == "Environment", c.envFrom || key == "Environment Variables from"
	case "memory":
		if size, ok := manifest.Quantity(value); ok && d.section == "Limits" {
			c.Limit, c.telling = size, true
		}
	case "GOMEMLIMIT":
		// A value from the limit is shown resolved, as in "536870912 (limits.memory)".
		size, _, _ := strings.Cut(value, " (")
		limit, ok := manifest.GoSize(size)
		c.GoMemoryLimit, c.envSet = limit, true
		c.HiddenEnv = !ok && size != "" && size != "off" && size != "node allocatable"
	}
	if d.section == "Mounts" && len(c.mounts) < maxMounts {
		if m := mountPattern.FindStringSubmatch(line); m != nil {
			c.mounts = append(c.mounts, evidence.MemoryVolume{Name: m[2], MountPath: strings.Clone(m[1])})
		}
	}
}

func (d *describer) readVolume(key, value string) {
	switch {
	case key != "" && value == "" && key == strings.ToLower(key):
		d.volume = &evidence.MemoryVolume{Name: strings.Clone(key)}
	case d.volume == nil:
	case key == "Medium" && value == "Memory":
		if d.memoryVolumes == nil {
			d.memoryVolumes = map[string]*evidence.MemoryVolume{}
		}
		d.memoryVolumes[d.volume.Name] = d.volume
	case key == "SizeLimit":
		d.volume.SizeLimit, _ = manifest.Quantity(value) // 0 for <unset>
	}
}

func (d *describer) result(line int) []evidence.Container {
	if !slices.ContainsFunc(d.containers, func(c *described) bool { return c.telling }) {
		return nil
	}
	containers := make([]evidence.Container, 0, len(d.containers))
	for _, c := range d.containers {
		// Only its state shows that an init container keeps running.
		if c.init && !c.running {
			continue
		}
		c.Origin.Line, c.Namespace, c.Sidecar = line, d.namespace, c.init
		c.Default = c.Name != "" && c.Name == d.defaultContainer
		if d.name != "" && d.resource != "" {
			c.Workload = d.resource + "/" + d.name
		}
		if !c.envSet {
			c.HiddenEnv = c.envFrom || !c.envShown
		}
		for _, mount := range c.mounts {
			if volume := d.memoryVolumes[mount.Name]; volume != nil {
				mount.Name, mount.SizeLimit = volume.Name, volume.SizeLimit
				c.MemoryVolumes = append(c.MemoryVolumes, mount)
			}
		}
		containers = append(containers, c.Container)
	}
	return containers
}
