// Package caulk holds the source of caulk's agent, from which a caulk that go install built makes the
// agent when it needs one. The command is in cmd/caulk.
package caulk

import "embed"

// AgentSource is a module in which ./cmd/caulk-agent builds. It is here because a package can embed
// only what is below it.
//
//go:embed go.mod go.sum cmd/caulk-agent/*.go internal/agent/*.go
//go:embed internal/collect/*.go internal/collect/process/*.go internal/evidence/*.go
//go:embed internal/heap/goruntime/*.go internal/heap/snapshot/*.go internal/units/*.go
var AgentSource embed.FS
