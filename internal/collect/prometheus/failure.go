package prometheus

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A failure is a request that brought no answer.
type failure struct {
	// cause may quote the server, and next tells the user what to do.
	cause, next string
	remedy      remedy
	status      int
	// wait is the server's Retry-After.
	wait time.Duration
}

// A remedy is what the client can do about a failure by itself.
type remedy int

const (
	giveUp remedy = iota
	askAgain
	askForLess
	// askForLessTime is askForLess after a timeout.
	askForLessTime
	askForShorterRange
	askMoreSimply
)

const (
	narrow     = "Ask for less, with -n or a shorter --since"
	checkQuery = "Check --prometheus-match, and that the server has last_over_time, as Prometheus does from 2.26"
	// longestMessage keeps a server's page of HTML off the screen.
	longestMessage = 300
)

var (
	errCutShort = errors.New("the answer was cut short")
	// tooLarge matches how Prometheus, VictoriaMetrics, Thanos and Mimir word their limits.
	tooLarge = regexp.MustCompile(`(?i)too many (samples|points|series|chunks)|exceed|-search\.max|limit.*(hit|violated|reached)|not enough memory`)
	tooLong  = regexp.MustCompile(`(?i)time range`)
	tooSlow  = regexp.MustCompile(`(?i)timed out|timeout|deadline`)
)

func unreachable(err error) *failure {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err // the URL may hold secrets
	}
	f := &failure{cause: err.Error(), next: "Check --prometheus, and that the server is running"}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	opErr, isOp := errors.AsType[*net.OpError](err)
	switch netErr, isNet := errors.AsType[net.Error](err); {
	case untrusted:
		f.next = "Give the certificate of its authority as --prometheus-ca"
	case isOp && opErr.Op == "dial":
	case isNet && netErr.Timeout():
		f.cause, f.next, f.remedy = "no answer in time", narrow+", or raise --prometheus-timeout", askForLessTime
	case isOp || errors.Is(err, errCutShort) || errors.Is(err, io.EOF):
		f.remedy = askAgain
	}
	return f
}

func refused(response *http.Response, body []byte) *failure {
	var reply struct {
		Error string `json:"error"`
	}
	if json.Unmarshal(body, &reply) != nil && !strings.Contains(response.Header.Get("Content-Type"), "html") {
		reply.Error = string(body)
	}
	status := response.StatusCode
	f := &failure{status: status, cause: strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))}
	if message := strings.TrimSpace(reply.Error); message != "" {
		f.cause += ": " + strings.TrimSuffix(message, ".")
	}
	f.wait = retryAfter(response.Header.Get("Retry-After"))
	switch {
	case status == http.StatusForbidden && response.Header.Get("X-Amzn-Errortype") != "":
		f.next = "Amazon's Prometheus wants requests signed with SigV4: run aws-sigv4-proxy with a role that has aps:QueryMetrics, and give its URL"
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		f.next = "Check --prometheus-token-file or --prometheus-user, and any --prometheus-header for the tenant"
	case status == http.StatusNotFound:
		f.next = "If the API lies under a path, such as /prometheus or /select/0/prometheus, add it to the URL"
	case status < http.StatusBadRequest:
		f.next = "Redirects are not followed: give the API's own URL, and a token if this leads to a login page"
	case status == http.StatusTooManyRequests:
		f.next, f.remedy = "Try again later, or lower --prometheus-concurrency", askAgain
	case status == http.StatusNotImplemented:
		f.next, f.remedy = checkQuery, askMoreSimply
	case status < http.StatusInternalServerError && tooLong.MatchString(reply.Error):
		f.next, f.remedy = "Give a shorter --since", askForShorterRange
	case status == http.StatusGatewayTimeout || tooSlow.MatchString(reply.Error):
		f.next, f.remedy = narrow, askForLessTime
	case status == http.StatusRequestEntityTooLarge || status == http.StatusRequestURITooLong || tooLarge.MatchString(reply.Error):
		f.next, f.remedy = narrow, askForLess
	case status >= http.StatusInternalServerError:
		f.next, f.remedy = "Try again when the server is well", askAgain
	default:
		f.next, f.remedy = checkQuery, askMoreSimply
	}
	return f
}

// retryAfter reads the header in either of its forms, seconds or a date.
func retryAfter(text string) time.Duration {
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return time.Until(date)
	}
	return 0
}

func shorten(message string) string {
	runes := []rune(strings.Join(strings.Fields(message), " "))
	if len(runes) > longestMessage {
		// VictoriaMetrics quotes the query first and gives the reason last.
		return string(runes[:longestMessage/3]) + " … " + string(runes[len(runes)-2*longestMessage/3:])
	}
	return string(runes)
}
