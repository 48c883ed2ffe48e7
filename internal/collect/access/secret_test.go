package access

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestATokenIsTheSameHoweverItWasSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	read := func(content string) (string, error) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return Token("unused", path, "--store")
	}
	for _, content := range []string{"a.b", " Bearer a.b\r\n", "\ufeffa.b\n", "\xff\xfea\x00.\x00b\x00\r\x00\n\x00"} {
		if token, err := read(content); token != "a.b" || err != nil {
			t.Errorf("%q gave %q, %v", content, token, err)
		}
	}
	for content, want := range map[string]string{"\n": "--store-token-file is empty", "a\nb": "one word"} {
		if _, err := read(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", content, err)
		}
	}
}
