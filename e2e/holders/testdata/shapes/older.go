//go:build !go1.24

package main

func measureNewer() {}

func newerVariables() []any { return nil }
