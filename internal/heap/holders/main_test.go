package holders

import (
	"flag"
	"log"
	"os"
	"testing"
)

// TestMain fixes the seed of the property tests. -rapid.seed on the command line overrides it.
func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		runChild()
		return
	}
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
