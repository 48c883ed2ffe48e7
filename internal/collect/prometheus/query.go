package prometheus

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// leastLookBack spans two scrapes at the slowest usual interval, so that a short step finds a sample.
const leastLookBack = 2 * time.Minute

// Resolution divides the times of every window. It is the usual time between scrapes, or more. With a
// shorter step, VictoriaMetrics would leave out the latest point.
const Resolution = time.Minute

// A Window is the moments at which a query is evaluated: End, and Steps more before it.
type Window struct {
	End   time.Time
	Step  time.Duration
	Steps int
}

// Start returns the first moment.
func (w Window) Start() time.Time { return w.End.Add(-time.Duration(w.Steps) * w.Step) }

// Aligned returns the multiples of Step that lie in the window, and then End by itself. Thanos,
// Cortex and VictoriaMetrics move any other window back to such multiples, and so lose its latest part.
func (w Window) Aligned() []Window {
	past := time.Duration(w.End.Unix()%int64(w.Step.Seconds())) * time.Second
	if past == 0 || w.Steps == 0 {
		return []Window{w}
	}
	return []Window{{w.End.Add(-past), w.Step, w.Steps - 1}, {w.End, w.Step, 0}}
}

// A Matcher is one of PromQL's label matchers.
type Matcher struct {
	Label string
	// Operator is =, !=, =~ or !~.
	Operator string
	Value    string
}

// OneOf matches any of some literal values.
func OneOf(label string, values ...string) Matcher {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = regexp.QuoteMeta(value)
	}
	slices.Sort(quoted)
	return Matcher{label, "=~", strings.Join(slices.Compact(quoted), "|")}
}

var matcherSyntax = regexp.MustCompile(`^\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*"|[^,"=]*)\s*(?:,|$)`)

// ParseMatchers reads matchers such as cluster="eu-1",env=~"prod.*". Quotes and braces are optional.
func ParseMatchers(text string) ([]Matcher, error) {
	rest := strings.TrimSpace(text)
	if strings.HasPrefix(rest, "{") {
		rest = strings.TrimSuffix(rest[1:], "}")
	}
	var matchers []Matcher
	for rest != "" || matchers == nil {
		parts := matcherSyntax.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf(`%q is not a label matcher. Write one such as cluster=eu-1 or env=~"prod.*"`, rest)
		}
		m := Matcher{parts[1], parts[2], strings.TrimSpace(parts[3])}
		var err error
		if strings.HasPrefix(m.Value, `"`) {
			m.Value, err = strconv.Unquote(m.Value)
		}
		if err == nil && strings.HasSuffix(m.Operator, "~") {
			_, err = regexp.Compile(m.Value)
		}
		if err != nil {
			return nil, fmt.Errorf("the value of %s: %w", m.Label, err)
		}
		matchers, rest = append(matchers, m), rest[len(parts[0]):]
	}
	return matchers, nil
}

func (m Matcher) String() string { return m.Label + m.Operator + strconv.Quote(m.Value) }

// A Query asks for the latest sample of some metrics at each step. The server keeps one series for
// each value of the labels in By, so a target that is scraped twice counts once.
type Query struct {
	// Metrics may be empty, for all that Match leaves.
	Metrics []string
	Match   []Matcher
	By      []string
	// Pods, if there are any, are the values that PodLabel may have.
	PodLabel string
	Pods     []string
	Window   Window
}

// expression writes the query in PromQL. It looks back a whole step, so that it finds samples
// however rarely they were taken.
func (q Query) expression(extra []Matcher) string {
	name, matchers := "", slices.Concat(q.Match, extra)
	if len(q.Metrics) == 1 {
		name = q.Metrics[0]
	} else if len(q.Metrics) > 1 {
		matchers = slices.Insert(matchers, 0, OneOf("__name__", q.Metrics...))
	}
	if len(q.Pods) > 0 {
		matchers = append(matchers, OneOf(q.PodLabel, q.Pods...))
	}
	words := make([]string, len(matchers))
	for i, m := range matchers {
		words[i] = m.String()
	}
	return fmt.Sprintf("max by (%s) (last_over_time(%s{%s}[%.0fs]))",
		strings.Join(q.By, ","), name, strings.Join(words, ","), max(q.Window.Step, leastLookBack).Seconds())
}

func (q Query) form(extra []Matcher) url.Values {
	step := q.Window.Step
	if q.Window.Steps == 0 {
		step = Resolution
	}
	return url.Values{
		"query": {q.expression(extra)},
		"start": {strconv.FormatInt(q.Window.Start().Unix(), 10)},
		"end":   {strconv.FormatInt(q.Window.End.Unix(), 10)},
		"step":  {strconv.Itoa(int(step.Seconds()))},
	}
}

// halves divides a query by its pods, or else by time. It returns nil for one pod at one moment.
func (q Query) halves() []Query {
	if len(q.Pods) <= 1 {
		return q.halvesInTime()
	}
	first, second := q, q
	first.Pods, second.Pods = q.Pods[:len(q.Pods)/2], q.Pods[len(q.Pods)/2:]
	return []Query{first, second}
}

func (q Query) halvesInTime() []Query {
	if q.Window.Steps == 0 {
		return nil
	}
	first, second := q, q
	second.Window.Steps = q.Window.Steps / 2
	first.Window.End = second.Window.Start().Add(-q.Window.Step)
	first.Window.Steps = q.Window.Steps - second.Window.Steps - 1
	return []Query{first, second}
}
