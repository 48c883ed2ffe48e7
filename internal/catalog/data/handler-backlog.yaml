kind: handler-backlog
class: leak
title: Events queue up for an informer's handler that is too slow
explanation: |
  A shared informer gives each handler a buffer with no bound, so that a slow one does not hold up
  the others. Each event in it keeps its object, and an update keeps the old one too. A handler that
  blocks, or that takes longer than the time between events, makes the buffer grow for good.

  A heap profile shows only that the informer decoded the objects. Goroutine profiles tell this from a
  cache if the handler is at work in every one, and so does the holder.
fix: >-
  Have the handler only add a key to a work queue, and do its slow work in the queue's workers.
example: |
  informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
      AddFunc: func(object any) {
          if key, err := cache.MetaNamespaceKeyFunc(object); err == nil {
              queue.Add(key)
          }
      },
  })
# The first list of a large cluster passes through the buffer, but its objects are the cache's too.
counts_from:
  mib: 10
signs:
  consumer:
    - k8s.io/client-go/tools/cache.(*processorListener).run
  holder:
    - .pendingNotifications
includes:
  - informer-cache
