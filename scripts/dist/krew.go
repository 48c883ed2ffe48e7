package main

import (
	"bytes"
	"text/template"
)

// krewTemplate is a plugin manifest. krew links the binary as kubectl-caulk.
const krewTemplate = `apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: caulk
spec:
  version: {{(index . 0).Version}}
  homepage: https://github.com/caulk-dev/caulk
  shortDescription: Find the memory leak in a Go pod
  description: |
    Says whether a Go program leaks, where its memory is, which function to
    change and what the fix is. It changes nothing in the cluster, unless
    --attach asks it to add an ephemeral container.
  platforms:
{{- range .}}
    - selector:
        matchLabels:
          os: {{.OS}}
          arch: {{.Arch}}
      uri: https://github.com/caulk-dev/caulk/releases/download/{{.Version}}/{{.Archive}}
      sha256: "{{.SHA256}}"
      bin: {{.Binary}}
{{- end}}
`

func krewManifest(releases []release) ([]byte, error) {
	var out bytes.Buffer
	err := template.Must(template.New("krew").Parse(krewTemplate)).Execute(&out, releases)
	return out.Bytes(), err
}
