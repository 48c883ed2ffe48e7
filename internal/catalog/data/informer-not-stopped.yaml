kind: informer-not-stopped
class: leak
title: Many informers were started and not stopped
explanation: |
  A running informer has a reflector, a controller, a processor and two goroutines for each handler,
  besides its watch and its cache. They run until its stop channel closes. Informers that are started
  for each cluster, namespace or kind outlive that unless their own context is cancelled.
  A shared factory keeps every informer that it has made, and starts them all with one channel, so it
  cannot stop one of them.
fix: >-
  Stop each informer when its cluster, namespace or kind goes: run it with a context of its own, and
  not from a shared factory. With controller-runtime, call the cache's RemoveInformer.
example: |
  ctx, stop := context.WithCancel(ctx)
  informer := cache.NewSharedIndexInformer(listWatch, object, 0, nil)
  go informer.RunWithContext(ctx)
  r.stops[kind] = stop // and call it when the kind goes
# More than 250 informers, at four goroutines each.
counts_from:
  goroutines: 1000
signs:
  goroutine:
    - k8s.io/client-go/tools/cache.(*Reflector).Run...
    - k8s.io/client-go/tools/cache.(*Reflector).startResync
    - k8s.io/client-go/tools/cache.(*controller).Run...
    - k8s.io/client-go/tools/cache.(*sharedIndexInformer).Run...
    - k8s.io/client-go/tools/cache.(*sharedProcessor).run
  acquire:
    - k8s.io/client-go/tools/cache.NewSharedIndexInformer...
    - k8s.io/client-go/tools/cache.NewSharedInformer
    - k8s.io/client-go/tools/cache.NewInformer...
    - k8s.io/client-go/tools/cache.NewIndexerInformer
    - k8s.io/client-go/tools/cache.NewReflector...
    - k8s.io/client-go/tools/cache.(*sharedIndexInformer).AddEventHandler...
    - k8s.io/client-go/informers...
    - k8s.io/client-go/dynamic/dynamicinformer...
    - k8s.io/client-go/metadata/metadatainformer...
    - sigs.k8s.io/controller-runtime/pkg/cache.New
  related:
    - k8s.io/client-go/...
    - k8s.io/apimachinery/pkg/util/wait...
includes:
  - informer-handler
  - unstopped-watch
  - informer-cache
  - http-connections
  - workqueue
  - context-not-cancelled
  - timer
