// Package history reads the answers of Prometheus's API. An [Inventory] finds the workloads and
// their pods, and a [Page] turns the series of some pods into evidence: one lifetime for each run
// of each container.
package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
)

// An Answer is the reply to one range query.
type Answer struct {
	Series []Series
	// Warnings are the server's. They mostly mean that a part of its data could not be reached.
	Warnings []string
}

// Join returns the answers to the parts of one query as one, with the pieces of each series put
// together. The parts must come in order of time.
func Join(parts []Answer) Answer {
	var whole Answer
	byLabels := map[string]Series{}
	for _, part := range parts {
		whole.Warnings = append(whole.Warnings, part.Warnings...)
		for _, s := range part.Series {
			key := fmt.Sprintf("%q", s.Labels)
			if earlier, ok := byLabels[key]; ok {
				s.Points = append(earlier.Points, s.Points...)
			}
			byLabels[key] = s
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byLabels)) {
		whole.Series = append(whole.Series, byLabels[key])
	}
	return whole
}

// SetMetric names the metric of every series.
func (a Answer) SetMetric(name string) {
	for i := range a.Series {
		if a.Series[i].Labels == nil {
			a.Series[i].Labels = map[string]string{}
		}
		a.Series[i].Labels["__name__"] = name
	}
}

// A Series is a set of labels, and its points in order of time.
type Series struct {
	Labels map[string]string `json:"metric"`
	Points Points            `json:"values"`
}

func (s Series) metric() string { return s.Labels["__name__"] }

// A Point is a value, which may be NaN, at a time in Unix seconds.
type Point struct {
	Time  int64
	Value float64
}

// Points are written as [[time,"value"],...].
type Points []Point

// UnmarshalJSON reads the pairs without reflection, since a scan meets millions of them.
func (p *Points) UnmarshalJSON(data []byte) error {
	*p = make(Points, 0, bytes.Count(data, []byte{'['}))
	for rest := data[1:]; ; {
		_, pair, found := bytes.Cut(rest, []byte{'['})
		if !found {
			return nil
		}
		pair, rest, _ = bytes.Cut(pair, []byte{']'})
		first, second, _ := bytes.Cut(pair, []byte{','})
		seconds, timeErr := strconv.ParseFloat(string(bytes.TrimSpace(first)), 64)
		second = bytes.TrimSuffix(bytes.TrimPrefix(bytes.TrimSpace(second), []byte{'"'}), []byte{'"'})
		value, valueErr := strconv.ParseFloat(string(second), 64)
		if timeErr != nil || valueErr != nil {
			return errors.New("a point is not a time and a number")
		}
		*p = append(*p, Point{int64(math.Round(seconds)), value})
	}
}

// Decode reads an answer. Series without points are left out.
func Decode(data []byte) (Answer, error) {
	var reply struct {
		Status, Error string
		Warnings      []string
		// IsPartial is VictoriaMetrics's warning.
		IsPartial bool
		Data      struct {
			ResultType string
			Result     []Series
		}
	}
	switch err := json.Unmarshal(data, &reply); {
	case err != nil:
		return Answer{}, fmt.Errorf("the answer is not that of Prometheus's API (%w). Check that the URL is not that of a dashboard or a login page", err)
	case reply.Status == "error":
		return Answer{}, fmt.Errorf("the query failed: %s", reply.Error)
	case reply.Status != "success" || reply.Data.ResultType != "matrix":
		return Answer{}, errors.New("the answer is not that of a range query. Check that the URL is that of Prometheus's API")
	}
	answer := Answer{Warnings: reply.Warnings}
	if reply.IsPartial {
		answer.Warnings = append(answer.Warnings, "some storage nodes did not answer")
	}
	for _, s := range reply.Data.Result {
		if len(s.Points) > 0 {
			answer.Series = append(answer.Series, s)
		}
	}
	return answer, nil
}
