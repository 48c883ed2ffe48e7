package manifest

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/page"
)

// maxFragment and maxFragmentSize are more lines and bytes than people cut out of a manifest.
const maxFragment, maxFragmentSize = 2000, 128 << 10

var (
	fragmentLine = regexp.MustCompile(`^(- |[a-z][\w./-]*:( |$))`)
	// killedLine is as a pod's status has it in YAML or JSON, or docker inspect.
	killedLine = regexp.MustCompile(`^\s*("?reason"?: +"?OOMKilled"?|"OOMKilled": +true),?\s*$`)
)

// FindFragments yields the parts of manifests that have no kind, but show a memory limit, GOMEMLIMIT
// or an OOM kill. Their containers have no workload, and may have no name.
func FindFragments(lines []string) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		for i := 0; i < len(lines); i++ {
			piece := Piece{From: i, To: fragmentEnd(lines, i)}
			block := lines[i : piece.To+1]
			if len(block) <= maxFragment && slices.ContainsFunc(block, bearsOnMemory) {
				piece.readFragment(block)
			}
			for j := range piece.Containers {
				piece.Containers[j].Origin.Line = i
			}
			if i = piece.To; len(piece.Containers) > 0 && !yield(piece) {
				return
			}
		}
	}
}

func bearsOnMemory(line string) bool {
	return strings.Contains(line, "memory:") || strings.Contains(line, "OOMKilled") || strings.Contains(line, "GOMEMLIMIT")
}

// fragmentEnd returns the last line of the YAML that starts at a line, or that line if none does.
func fragmentEnd(lines []string, from int) int {
	if !strings.Contains(lines[from], ":") || !fragmentLine.MatchString(strings.TrimSpace(lines[from])) {
		return from
	}
	base, end := page.Indentation(lines[from]), from
	for i := from + 1; i < len(lines); i++ {
		line, depth := strings.TrimSpace(lines[i]), page.Indentation(lines[i])-base
		switch {
		case line == "", line[0] == '#', page.IsElision(line):
			continue
		case depth < 0, (depth == 0 || i > end+1) && !fragmentLine.MatchString(line):
			return end
		}
		end = i
	}
	return end
}

func (m *Manifest) readFragment(block []string) {
	var root yaml.Node
	if text := dedent(block); len(text) <= maxFragmentSize && yaml.Unmarshal([]byte(text), &root) == nil && len(root.Content) > 0 {
		m.walkFragment(root.Content[0], "")
	}
	// A status that was cut anywhere still tells of its kill.
	if !slices.ContainsFunc(m.Containers, func(c evidence.Container) bool { return c.OOMKilled }) && slices.ContainsFunc(block, killedLine.MatchString) {
		m.Containers = append(m.Containers, evidence.Container{OOMKilled: true, HiddenEnv: true})
	}
}

// walkFragment finds the containers under a node. One with no name is called after the key above it,
// as in a chart's values.
func (m *Manifest) walkFragment(node *yaml.Node, above string) {
	if field(node, "kind").Value != "" {
		return // What another kind of object limits is not the program.
	}
	if c, ok := fragmentContainer(node); ok {
		c.Name = cmp.Or(c.Name, above)
		m.Containers = append(m.Containers, c)
		return
	}
	for i, child := range node.Content {
		switch {
		case node.Kind == yaml.SequenceNode:
			m.walkFragment(child, "")
		case i%2 == 0, strings.HasPrefix(node.Content[i-1].Value, "initContainer"):
		case node.Content[i-1].Value == "spec":
			m.walkFragment(child, above)
		default:
			m.walkFragment(child, node.Content[i-1].Value)
		}
	}
}

// fragmentContainer reads a container, its status, its resources or one variable of its environment.
func fragmentContainer(node *yaml.Node) (evidence.Container, bool) {
	var c container
	var status containerStatus
	if node.Kind != yaml.MappingNode {
		return evidence.Container{}, false
	}
	// A field of another shape is left empty, and the others are still decoded.
	_, _, _ = node.Decode(&c), node.Decode(&status), field(node, "limits").Decode(&c.Resources.Limits)
	if c.Name == "GOMEMLIMIT" {
		c = container{Env: []variable{{Name: c.Name, Value: field(node, "value").Value}}}
	}
	r := containerReader{pod: &podSpec{}, container: &c}
	found := evidence.Container{Name: c.Name, Image: c.Image}
	found.Limit, _ = Quantity(c.Resources.Limits.Memory)
	found.GoMemoryLimit, _ = r.goMemoryLimit()
	found.HiddenEnv = found.GoMemoryLimit == 0
	addStatus(&found, []containerStatus{status})
	return found, found.Limit > 0 || found.GoMemoryLimit > 0 || found.OOMKilled
}
