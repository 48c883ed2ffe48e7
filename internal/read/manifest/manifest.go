// Package manifest reads what Kubernetes manifests, in YAML or JSON, say of their containers' memory.
package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caulk-dev/caulk/internal/evidence"
)

// maxDocument bounds one document, since its tree takes about 30 times its size. A List of a
// thousand pods fits.
const maxDocument = 16 << 20

// A Manifest is what Parse found. Its origins hold only a line number.
type Manifest struct {
	Containers []evidence.Container
	Warnings   []evidence.Warning
	// objects counts the Kubernetes objects of any kind.
	objects int
}

var (
	kindKey      = regexp.MustCompile(`\bkind["']?\s*:`)
	workloadKind = regexp.MustCompile(`(?m)(^[\s-]*kind|"kind")\s*:\s*["']?` +
		`((Pod|Deployment|StatefulSet|DaemonSet|ReplicaSet|Job|CronJob)(List)?)["']?\s*($|[,#}])`)
)

// Parse reads one or more documents, and reports whether any is a Kubernetes object. A document that
// is damaged does not keep the others from being read.
func Parse(text string) (Manifest, bool) {
	var m Manifest
	if !strings.Contains(text, "kind") {
		return m, false // Splitting a long JSON log into documents takes seconds.
	}
	for before, document := range documents(text) {
		if strings.Contains(document, "kind") && kindKey.MatchString(document) {
			m.readDocument(document, before)
		}
	}
	return m, m.objects > 0
}

// documents yields each document with the number of lines before it.
func documents(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		before := 0
		next := func(end int) bool {
			document, start := text[:end], before
			text, before = text[end:], before+strings.Count(document, "\n")
			return yield(start, document)
		}
		// JSON documents follow one another with nothing between them.
		for strings.HasPrefix(strings.TrimLeft(text, " \t\r\n"), "{") {
			decoder := json.NewDecoder(strings.NewReader(text))
			if decoder.Decode(&struct{}{}) != nil {
				break
			}
			if !next(int(decoder.InputOffset())) {
				return
			}
		}
		for text != "" {
			if !next(yamlEnd(text)) {
				return
			}
		}
	}
}

// yamlEnd returns where the second document starts.
func yamlEnd(text string) int {
	end := 0
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, "---"); ok && end > 0 && (rest == "" || rest[0] <= ' ') {
			break
		}
		end += len(line)
	}
	return end
}

func (m *Manifest) readDocument(document string, before int) {
	var root yaml.Node
	problem := ""
	if len(document) > maxDocument {
		problem = fmt.Sprintf("the manifest is larger than the limit of %d MiB; give only the workload in question", maxDocument>>20)
	} else if err := unmarshal([]byte(document), &root); err != nil {
		problem = damaged(err)
	}
	if problem == "" {
		for _, node := range root.Content {
			m.readNode(node, "", before)
		}
	}
	if problem != "" && workloadKind.MatchString(document) {
		m.objects++
		m.warn(before+1, problem)
	}
}

// unmarshal reads JSON as JSON, since YAML's parser refuses some of its escapes.
func unmarshal(document []byte, root *yaml.Node) error {
	if !json.Valid(document) {
		return yaml.Unmarshal(document, root)
	}
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	open, line, counted := []*yaml.Node{root}, 1, int64(0)
	for {
		token, err := decoder.Token()
		if err != nil {
			return nil //nolint:nilerr // Valid JSON has no error but its end.
		}
		line += bytes.Count(document[counted:decoder.InputOffset()], []byte("\n"))
		counted = decoder.InputOffset()
		node, parent := &yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: fmt.Sprint(token)}, open[len(open)-1]
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			node.Kind, node.Value, open = yaml.MappingNode, "", append(open, node)
		case json.Delim('['):
			node.Kind, node.Value, open = yaml.SequenceNode, "", append(open, node)
		case nil:
			node.Value = "null"
		}
		if _, isText := token.(string); isText {
			node.Style = yaml.DoubleQuotedStyle
		}
		parent.Content = append(parent.Content, node)
	}
}

func damaged(err error) string {
	cause := strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " ")
	return fmt.Sprintf("the manifest cannot be read (%.120s); save it again with kubectl get -o yaml, "+
		"or render it if it is a template", cause)
}

// readNode reads an object or a list of them. The items of a PodList have no kind of their own.
func (m *Manifest) readNode(node *yaml.Node, implied string, before int) {
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			m.readNode(item, implied, before)
		}
		return
	}
	kind := cmp.Or(field(node, "kind").Value, implied)
	if item, ok := strings.CutSuffix(kind, "List"); ok {
		m.readNode(field(node, "items"), item, before)
	}
	if _, ok := resources[kind]; !ok || node.Kind != yaml.MappingNode {
		if kind != "" && field(node, "apiVersion").Value != "" {
			m.objects++
		}
		return
	}
	m.objects++
	var o object
	if err := node.Decode(&o); err != nil {
		m.warn(before+node.Line, damaged(err))
		return
	}
	m.readWorkload(kind, &o, before+node.Line)
}

// field returns the value of a key in a mapping, or an empty node.
func field(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return &yaml.Node{}
}

func (m *Manifest) warn(line int, message string) {
	m.Warnings = append(m.Warnings, evidence.Warning{Origin: evidence.Origin{Line: line}, Message: message})
}
