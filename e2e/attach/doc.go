// Package attach tests --attach against a real cluster.
package attach
