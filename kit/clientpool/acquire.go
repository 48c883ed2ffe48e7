package clientpool

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/rest"
)

// acquire returns the key's entry for cfg, and builds it if need be. It calls
// use, if set, before a new entry joins the pool, so that a failed call changes
// nothing.
func (p *Pool) acquire(ctx context.Context, key string, cfg *rest.Config, use func(*entry) error) (*entry, error) {
	switch {
	case key == "":
		return nil, errors.New("the key is empty; pass a name for the cluster")
	case cfg == nil:
		return nil, errors.New("the config is nil; pass the cluster's rest.Config")
	}
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if p.isClosed() {
			return nil, ErrClosed
		}
		held := p.lookup(key)
		if held != nil && held.settings.match(cfg) {
			p.counts.hits.Inc()
			held.touch()
			held.transport.adopt(cfg)
			if use == nil {
				return held, nil
			}
			return held, use(held)
		}
		claimed, err := p.claim(ctx, key, held)
		if err != nil {
			return nil, err
		}
		if claimed {
			return p.build(key, cfg, held, use)
		}
	}
}

func (p *Pool) lookup(key string) *entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.entries[key]
	if e != nil {
		p.recent.MoveToFront(e.place)
	}
	return e
}

// claim takes the sole right to build the key's successor to held. If another
// call has that right, claim waits for it and reports false.
func (p *Pool) claim(ctx context.Context, key string, held *entry) (bool, error) {
	p.mu.Lock()
	done, busy := p.building[key]
	claimed := !busy && p.entries[key] == held
	if claimed {
		p.building[key] = make(chan struct{})
	}
	p.mu.Unlock()

	if busy {
		select {
		case <-done:
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	return claimed, nil
}

// build makes and installs the entry for a claimed key. It takes no context,
// since it uses no network and other calls may be waiting for the result.
func (p *Pool) build(key string, cfg *rest.Config, previous *entry, use func(*entry) error) (*entry, error) {
	p.counts.misses.Inc()
	var displaced *entry
	var reason Reason
	defer func() {
		p.mu.Lock()
		close(p.building[key])
		delete(p.building, key)
		p.mu.Unlock()
		// Only now, so that OnEvict may ask for this key.
		if displaced != nil {
			p.retire(displaced, reason, nil)
		}
	}()

	e, err := newEntry(key, cfg, previous, p.warnings)
	if err != nil {
		return nil, err
	}
	if use != nil {
		err = use(e)
	}
	if err == nil {
		displaced, reason, err = p.install(e)
	}
	if err != nil {
		e.stop()
		return nil, err
	}
	if p.opts.Probe.Interval > 0 {
		p.startProbe(e, p.opts.Probe.Interval)
	}
	return e, nil
}

// install adds e to the pool, and returns the entry that made way for it, if any.
func (p *Pool) install(e *entry) (displaced *entry, reason Reason, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isClosed() {
		return nil, "", ErrClosed
	}
	if old := p.entries[e.key]; old != nil {
		displaced, reason = old, ReasonChanged
		if old.settings.sameConnection(e.settings) {
			e.transport.inherit(old.transport)
		}
	} else if len(p.entries) >= p.opts.MaxEntries {
		displaced, reason = p.recent.Back().Value.(*entry), ReasonFull
	}
	if displaced != nil {
		p.unlink(displaced)
	}
	p.entries[e.key] = e
	e.place = p.recent.PushFront(e)
	e.mapper.via.Store(e.transport)
	if p.opts.IdleTimeout > 0 {
		e.idleTimer = time.AfterFunc(p.opts.IdleTimeout, func() { p.expire(e) })
	}
	return displaced, reason, nil
}
