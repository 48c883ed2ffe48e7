package endpoint

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
)

// minSecret is the shortest text that is looked for in what a server sends back. Anything shorter
// would match by chance.
const minSecret = 8

const redacted = "REDACTED"

var (
	urlUserinfo = regexp.MustCompile(`(://)[^/\s]*@`)
	urlQuery    = regexp.MustCompile(`(://[^\s?"]*)\?[^\s"]*`)
	labelValue  = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"`)
)

// RedactURLs removes the credentials and the query from every URL in a message.
func RedactURLs(message string) string {
	return urlQuery.ReplaceAllString(urlUserinfo.ReplaceAllString(message, "$1"), "$1")
}

// secrets are texts that were sent to a server, and that it may send back.
type secrets []string

func (s *secrets) add(secret string) {
	if len(secret) >= minSecret {
		*s = append(*s, secret)
	}
}

func (s *secrets) addURL(u *url.URL) {
	if u.User != nil {
		password, hasPassword := u.User.Password()
		s.add(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
		s.add(password)
		if !hasPassword {
			s.add(u.User.Username())
		}
	}
	for _, values := range u.Query() {
		for _, value := range values {
			s.add(value)
			s.add(url.QueryEscape(value))
		}
	}
}

func (s secrets) redact(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, redacted)
	}
	return text
}

// redactLabels removes secrets from the label values of a metrics page, where a server that counts
// requests by URL or by caller puts them. Names and numbers are never changed.
func (s secrets) redactLabels(page []byte) []byte {
	for _, secret := range s {
		if bytes.Contains(page, []byte(secret)) {
			return labelValue.ReplaceAllFunc(page, func(value []byte) []byte {
				return []byte(s.redact(string(value)))
			})
		}
	}
	return page
}
