kind: context-not-cancelled
class: leak
title: Many contexts were derived and not cancelled
explanation: |
  A context that can be cancelled is recorded in its parent, and stays there until it is cancelled
  or its deadline passes. Under a parent that lives as long as the process, such as a manager's, a
  forgotten cancel function keeps the context and its values for good. If the parent is not one of
  the standard library's own types, each child has a goroutine as well.
fix: Call the cancel function on every path, with defer.
example: |
  ctx, cancel := context.WithCancel(ctx)
  defer cancel()
# Tens of thousands of contexts, or far more goroutines than there are requests under way.
counts_from:
  mib: 16
  goroutines: 1000
signs:
  heap:
    - context.WithCancel
    - context.WithCancelCause
    - context.WithDeadline
    - context.WithDeadlineCause
    - context.WithTimeout
    - context.WithTimeoutCause
    - context.AfterFunc
    - context.(*cancelCtx).propagateCancel
    - context.(*cancelCtx).Done
    - context.propagateCancel
  goroutine:
    - context.(*cancelCtx).propagateCancel
    - context.propagateCancel
  acquire:
    - context.WithCancel
    - context.WithCancelCause
    - context.WithDeadline
    - context.WithDeadlineCause
    - context.WithTimeout
    - context.WithTimeoutCause
    - context.AfterFunc
  related:
    - context....
  row:
    - context.withCancel
  holder:
    - context.canceler
  words:
    - propagateCancel
    - cancelCtx
  source:
    - what: a context
      check: cancel
      tentative: true
      # One with a deadline goes by itself.
      calls:
        - context.WithCancel
        - context.WithCancelCause
