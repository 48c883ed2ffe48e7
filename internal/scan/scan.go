// Package scan diagnoses containers from their history in Prometheus: one workload, or a whole fleet
// a page of pods at a time, so that memory does not grow with the fleet's series.
package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caulk-dev/caulk/internal/catalog"
	"github.com/caulk-dev/caulk/internal/collect/prometheus"
	"github.com/caulk-dev/caulk/internal/diagnose"
	"github.com/caulk-dev/caulk/internal/evidence"
	"github.com/caulk-dev/caulk/internal/read/history"
	"github.com/caulk-dev/caulk/internal/report/words"
	"github.com/caulk-dev/caulk/internal/result"
	"github.com/caulk-dev/caulk/internal/units"
)

// DefaultConcurrency leaves most of the 20 queries that Prometheus runs at once to its other users.
const DefaultConcurrency = 4

// A Server answers queries. [prometheus.Client] is one.
type Server interface {
	Range(ctx context.Context, q prometheus.Query, take func(answer []byte) error) error
	// Redact removes secrets from a message of the server's.
	Redact(message string) string
}

// A Scope says which containers to look at. An empty field matches any.
type Scope struct {
	Namespace string
	// Workload is as kubectl takes it, such as "deploy/web".
	Workload  string
	Container string
	// Labels are matchers for kube_pod_labels, as [ParseSelector] gives them.
	Labels []prometheus.Matcher
}

// A Scanner reads the history up to End. It serves one call.
type Scanner struct {
	Server Server
	Known  *catalog.Catalog
	Scope  Scope
	End    time.Time
	Since  time.Duration
	// Concurrency is the most queries at once. 0 means DefaultConcurrency.
	Concurrency int
	// Progress, if it is set, is told how many workloads are done. Calls do not overlap.
	Progress func(done, total int)

	// oneAtATime is set once the server has refused a query of several metrics.
	oneAtATime atomic.Bool

	mu sync.Mutex
	// warnings are the server's.
	warnings []string
}

// Fleet diagnoses every container in scope. If some pages cannot be read, their workloads are
// inconclusive, and the result comes with an error.
func (s *Scanner) Fleet(ctx context.Context) (*Result, error) {
	workloads, err := s.workloads(ctx)
	if err != nil {
		return nil, err
	}
	if len(workloads) == 0 {
		return nil, fmt.Errorf("no pod has series of its memory in the last %s. %s", units.Duration(s.Since), s.Scope.advice())
	}
	window := s.window()
	scanned := &Result{Schema: result.Schema, From: window.Start().UTC(), To: window.End.UTC()}
	var done, unread int
	var failed error
	s.report(0, len(workloads))
	var group errgroup.Group
	group.SetLimit(cmp.Or(s.Concurrency, DefaultConcurrency))
	for _, page := range paginate(workloads) {
		group.Go(func() error {
			rows, err := s.judge(ctx, page)
			s.mu.Lock()
			defer s.mu.Unlock()
			if err != nil {
				rows, unread, failed = unreadRows(page, err), unread+len(page), cmp.Or(failed, err)
			}
			scanned.Workloads, done = append(scanned.Workloads, rows...), done+len(page)
			s.report(done, len(workloads))
			return nil
		})
	}
	_ = group.Wait() // a page's error is in failed
	if len(scanned.Workloads) == 0 {
		return nil, fmt.Errorf("no pod has a container named %q. Check -c", s.Scope.Container)
	}
	scanned.finish(s.warnings)
	if failed != nil {
		return scanned, fmt.Errorf("%s of %d could not be read: %w", units.Count(float64(unread), "workload"), len(workloads), failed)
	}
	return scanned, nil
}

func (s *Scanner) report(done, total int) {
	if s.Progress != nil {
		s.Progress(done, total)
	}
}

func (s *Scanner) judge(ctx context.Context, page []history.Workload) ([]Row, error) {
	var rows []Row
	err := s.read(ctx, page, func(h *evidence.History) {
		if s.Scope.Container == "" || h.Containers[0].Name == s.Scope.Container {
			rows = append(rows, newRow(s.diagnose(h)))
		}
	})
	return rows, err
}

func (s *Scanner) diagnose(h *evidence.History) *result.Diagnosis {
	return words.Diagnosis(diagnose.Diagnose(&evidence.Evidence{History: h}, s.Known, diagnose.Options{}), "")
}

// One returns the history of the one workload in scope. Of several containers it takes the one in
// scope, or else the most urgent. The history has no lifetimes if the server has no series of it.
func (s *Scanner) One(ctx context.Context) (*evidence.History, error) {
	workloads, err := s.workloads(ctx)
	if err != nil {
		return nil, err
	}
	if len(workloads) > 1 {
		var names []string
		for _, w := range workloads {
			names = append(names, w.Name+" in "+w.Namespace)
		}
		return nil, fmt.Errorf("several workloads match: %s. Name one and its namespace with -n, or use caulk scan", listSome(names))
	}
	if len(workloads) == 0 {
		workloads = []history.Workload{{Namespace: s.Scope.Namespace, Name: s.Scope.Workload}}
	}
	var best *evidence.History
	var bestRow Row
	var names []string
	err = s.read(ctx, workloads, func(h *evidence.History) {
		name := h.Containers[0].Name
		if names = append(names, name); s.Scope.Container != "" && name != "" && name != s.Scope.Container {
			return
		}
		if row := newRow(s.diagnose(h)); best == nil || cmp.Or(byInterest(row, bestRow), cmp.Compare(bestRow.WorkingSetBytes, row.WorkingSetBytes)) < 0 {
			best, bestRow = h, row
		}
	})
	switch {
	case err != nil:
		return nil, err
	case best == nil:
		return nil, fmt.Errorf("%s has no container %q, only %s. Check -c", workloads[0].Name, s.Scope.Container, listSome(names))
	}
	if bestRow.BytesPerHour != nil {
		s.addDrivers(ctx, best, workloads[0], bestRow.Pod)
	}
	notes := s.warnings
	if len(names) > 1 && s.Scope.Container == "" {
		notes = append(notes, fmt.Sprintf("of the containers %s, this is about %s; choose another with -c", listSome(names), bestRow.Container))
	}
	if len(best.Lifetimes) == 0 {
		notes = append(notes, fmt.Sprintf("no series of the memory of %s in the last %s", cmp.Or(s.Scope.Workload, "these pods"), units.Duration(s.Since)))
	}
	for _, note := range notes {
		best.Warnings = append(best.Warnings, evidence.Warning{Message: note})
	}
	return best, nil
}

// maxListed keeps a list in a message to a line or two.
const maxListed = 5

func (s *Scanner) warn(warnings []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, warning := range warnings {
		text := "the server's answer may be partial, so a pod or a stretch of time may have been missed: " + s.Server.Redact(warning)
		if len(s.warnings) < maxListed && !slices.Contains(s.warnings, text) {
			s.warnings = append(s.warnings, text)
		}
	}
}

func listSome(names []string) string {
	if len(names) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}
