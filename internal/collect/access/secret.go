package access

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Secret returns the text of a file that was given as a flag. Its errors leave the path out, which is
// the secret itself when a user mistakes the flag.
func Secret(path, flag string) (string, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the file given as %s: %w", flag, withoutPath(err))
	}
	text := strings.TrimSpace(string(data))
	if text == "" {
		return "", fmt.Errorf("the file given as %s is empty", flag)
	}
	return text, nil
}

// Token returns the bearer token in a file, or else in a value, as it is saved or pasted. It is empty
// if both are.
func Token(value, path, flagPrefix string) (string, error) {
	if path != "" {
		var err error
		if value, err = Secret(path, flagPrefix+"-token-file"); err != nil {
			return "", err
		}
	}
	token := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(value), "Bearer "))
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("a token is one word of printable ASCII, and this is not")
	}
	return token, nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
