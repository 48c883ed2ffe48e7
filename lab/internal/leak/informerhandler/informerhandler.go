// Package informerhandler logs changes to the Secrets that clusters depend on.
// An informer keeps each handler, with its buffer and two goroutines, until the
// handler is removed.
package informerhandler

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/caulk-dev/caulk/lab/internal/operator"
)

// Leaky adds a handler on every reconcile.
type Leaky struct {
	secrets cache.Informer
}

// NewLeaky is an [operator.Setup].
func NewLeaky(ctx context.Context, env operator.Env) (reconcile.Reconciler, error) {
	secrets, err := env.Manager.GetCache().GetInformer(ctx, &corev1.Secret{})
	if err != nil {
		return nil, err
	}
	return &Leaky{secrets: secrets}, nil
}

// Reconcile makes sure that the cluster hears of changes.
func (r *Leaky) Reconcile(_ context.Context, req reconcile.Request) (reconcile.Result, error) {
	return reconcile.Result{}, r.subscribe(req.Name)
}

func (r *Leaky) subscribe(cluster string) error {
	_, err := r.secrets.AddEventHandler(logChanges(cluster)) // the leak: added again each time
	return err
}

// Fixed adds one handler for each cluster.
type Fixed struct {
	secrets cache.Informer

	mu       sync.Mutex
	handlers map[string]toolscache.ResourceEventHandlerRegistration
}

// NewFixed is an [operator.Setup].
func NewFixed(ctx context.Context, env operator.Env) (reconcile.Reconciler, error) {
	secrets, err := env.Manager.GetCache().GetInformer(ctx, &corev1.Secret{})
	if err != nil {
		return nil, err
	}
	return &Fixed{secrets: secrets, handlers: map[string]toolscache.ResourceEventHandlerRegistration{}}, nil
}

// Reconcile makes sure that the cluster hears of changes.
func (r *Fixed) Reconcile(_ context.Context, req reconcile.Request) (reconcile.Result, error) {
	return reconcile.Result{}, r.subscribe(req.Name)
}

func (r *Fixed) subscribe(cluster string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, ok := r.handlers[cluster]; ok {
		return nil
	}
	handler, err := r.secrets.AddEventHandler(logChanges(cluster))
	if err != nil {
		return err
	}
	r.handlers[cluster] = handler //caulk:ignore this scenario deletes no cluster
	return nil
}

func logChanges(cluster string) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		UpdateFunc: func(_, _ any) { log.Log.Info("credentials changed", "cluster", cluster) },
	}
}
