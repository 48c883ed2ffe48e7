kind: event-broadcaster
class: leak
title: Many event broadcasters were started and not shut down
explanation: |
  An event broadcaster starts a goroutine when it is made, and another for each sink or logger
  that is attached to it. Each has a queue for 1,000 events. They all stay until Shutdown is
  called, so a broadcaster that is made in order to record one event is never freed.
fix: Share one broadcaster, or use the manager's event recorder. Call Shutdown on any other.
example: |
  broadcaster := record.NewBroadcaster()
  defer broadcaster.Shutdown()
  broadcaster.StartRecordingToSink(sink)
  recorder := broadcaster.NewRecorder(scheme, source)
# Even a process with dozens of controllers has only one broadcaster for each.
counts_from:
  mib: 16
  goroutines: 500
signs:
  heap:
    - k8s.io/apimachinery/pkg/watch.NewBroadcaster
    - k8s.io/apimachinery/pkg/watch.NewLongQueueBroadcaster
    - k8s.io/apimachinery/pkg/watch.(*Broadcaster).Watch
    - k8s.io/client-go/tools/record.NewBroadcaster
    - k8s.io/client-go/tools/record.NewEventCorrelatorWithOptions
    - k8s.io/client-go/tools/events.NewBroadcaster
  goroutine:
    - k8s.io/apimachinery/pkg/watch.(*Broadcaster).loop
    - k8s.io/client-go/tools/record.(*eventBroadcasterImpl).StartEventWatcher
    - k8s.io/client-go/tools/events.(*eventBroadcasterImpl).StartEventWatcher
    - k8s.io/client-go/tools/events.(*eventBroadcasterImpl).startEventWatcher
  acquire:
    - k8s.io/client-go/tools/record.NewBroadcaster...
    - k8s.io/client-go/tools/events.NewBroadcaster
    - k8s.io/client-go/tools/events.NewEventBroadcasterAdapter...
    - k8s.io/apimachinery/pkg/watch.NewBroadcaster
    - k8s.io/apimachinery/pkg/watch.NewLongQueueBroadcaster
  related:
    - k8s.io/client-go/tools/record....
    - k8s.io/client-go/tools/events....
    - k8s.io/apimachinery/pkg/watch.(*Broadcaster)....
    - k8s.io/apimachinery/pkg/util/wait...
    - k8s.io/utils/lru...
  row:
    - k8s.io/client-go/tools/record.(*eventBroadcasterImpl).StartRecordingToSink
    - k8s.io/client-go/tools/record.(*eventBroadcasterImpl).StartEventWatcher
  words:
    - NewBroadcaster
  source:
    - what: an event broadcaster
      check: release
      calls:
        - k8s.io/client-go/tools/record.NewBroadcaster...
        - k8s.io/client-go/tools/events.NewBroadcaster
        - k8s.io/client-go/tools/events.NewEventBroadcasterAdapter...
        - k8s.io/apimachinery/pkg/watch.NewBroadcaster
        - k8s.io/apimachinery/pkg/watch.NewLongQueueBroadcaster
      release: [Shutdown]
      ends_with_context: true
includes:
  - context-not-cancelled
  - timer
