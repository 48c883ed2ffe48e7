kind: workqueue
class: leak
title: Many work queues were made and not shut down
explanation: |
  A delaying or rate-limiting work queue starts a goroutine that waits for its delayed items, and
  a queue with metrics starts another that updates them. Both run until ShutDown is called, and
  keep the queue and its items alive. Queues that are made for each cluster or each object outlive
  their owner unless it shuts them down.
fix: Call ShutDown on the queue when its owner stops, or share one queue.
example: |
  queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())
  defer queue.ShutDown()
# A controller has one queue, with two to five goroutines.
counts_from:
  mib: 16
  goroutines: 500
signs:
  heap:
    - k8s.io/client-go/util/workqueue.newQueue
    - k8s.io/client-go/util/workqueue.newDelayingQueue
    - sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue.New
  goroutine:
    - k8s.io/client-go/util/workqueue.(*Typed).updateUnfinishedWorkLoop
    - k8s.io/client-go/util/workqueue.(*Type).updateUnfinishedWorkLoop
    - k8s.io/client-go/util/workqueue.(*delayingType).waitingLoop
    - sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue.(*priorityqueue).spin
    # These three took the place of spin in controller-runtime v0.23.
    - sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue.(*priorityqueue).handleAddBuffer
    - sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue.(*priorityqueue).handleReadyItems
    - sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue.(*priorityqueue).handleWaitingItems
    - sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue.(*priorityqueue).logState
    - sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue.(*priorityqueue).updateUnfinishedWorkLoop
  acquire:
    - k8s.io/client-go/util/workqueue.New...
    - sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue.New
  related:
    - k8s.io/client-go/util/workqueue....
    - sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue....
    - k8s.io/utils/clock...
  words:
    - updateUnfinishedWorkLoop
    - waitingLoop
  source:
    - what: a workqueue
      check: release
      # A plain queue with no name starts no goroutine, and is collected like any other value.
      calls:
        - k8s.io/client-go/util/workqueue.NewNamed...
        - k8s.io/client-go/util/workqueue.NewWithConfig
        - k8s.io/client-go/util/workqueue.NewTypedWithConfig
        - k8s.io/client-go/util/workqueue.NewDelayingQueue...
        - k8s.io/client-go/util/workqueue.NewTypedDelayingQueue...
        - k8s.io/client-go/util/workqueue.TypedNewDelayingQueue
        - k8s.io/client-go/util/workqueue.NewRateLimitingQueue...
        - k8s.io/client-go/util/workqueue.NewTypedRateLimitingQueue...
        - sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue.New
      release: [ShutDown, ShutDownWithDrain]
includes:
  - timer
