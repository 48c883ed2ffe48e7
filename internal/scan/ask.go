package scan

import (
	"context"
	"errors"
	"slices"

	"github.com/caulk-dev/caulk/internal/collect/prometheus"
	"github.com/caulk-dev/caulk/internal/read/history"
)

// ask runs a query: for all its metrics at once if the server allows that, and else for each by itself.
func (s *Scanner) ask(ctx context.Context, q prometheus.Query, take func(history.Answer)) error {
	if !s.oneAtATime.Load() {
		parts, err := s.answers(ctx, q)
		if err == nil {
			take(history.Join(parts))
		}
		if !errors.Is(err, prometheus.ErrNamePattern) {
			return err
		}
	}
	var all []history.Answer
	for _, metric := range q.Metrics {
		one := q
		one.Metrics = []string{metric}
		parts, err := s.answers(ctx, one)
		if err != nil {
			return err
		}
		all = append(all, parts...)
	}
	s.oneAtATime.Store(true)
	take(history.Join(all))
	return nil
}

// answers asks for a window in the parts that no store moves, and keeps the server's warnings.
func (s *Scanner) answers(ctx context.Context, q prometheus.Query) (parts []history.Answer, err error) {
	// Not every store keeps a metric's name through a function, and the name of a lone one is known.
	lone := len(q.Metrics) == 1
	if lone {
		q.By = slices.DeleteFunc(slices.Clone(q.By), func(label string) bool { return label == "__name__" })
	}
	for _, q.Window = range q.Window.Aligned() {
		err := s.Server.Range(ctx, q, func(raw []byte) error {
			answer, err := history.Decode(raw)
			if err != nil {
				return errors.New(s.Server.Redact(err.Error()))
			}
			if lone {
				answer.SetMetric(q.Metrics[0])
			}
			s.warn(answer.Warnings)
			parts = append(parts, answer)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}
