// Caulk-agent is what caulk --attach runs in an ephemeral container, beside the program that it
// reads. It is not meant to be run by hand.
package main

import (
	"fmt"
	"os"

	"github.com/caulk-dev/caulk/internal/agent"
)

func main() {
	if err := agent.Main(os.Args, os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "caulk-agent:", err)
		os.Exit(1)
	}
}
