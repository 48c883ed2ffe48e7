// Package servers provokes growth in real Kubernetes servers, and has caulk diagnose it.
package servers
