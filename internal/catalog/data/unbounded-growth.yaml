kind: unbounded-growth
class: leak
title: Objects allocated in one place are being kept
explanation: |
  A map, slice or queue gains an element for each object or request and never loses it. In a
  controller the usual one is a map keyed by name or UID that is not pruned when the object is
  deleted. A substring or subslice that is kept also keeps the whole buffer that it was cut from.

  This is the kind of any growth that matches no other entry. A heap profile shows who allocated
  the memory, not who keeps it, so look at where the named function stores its result.
fix: >-
  Bound the map, slice, queue or buffer that keeps them, or delete each entry when its object goes.
example: |
  if apierrors.IsNotFound(err) {
      r.mu.Lock()
      defer r.mu.Unlock()
      delete(r.seen, req.NamespacedName)
      return ctrl.Result{}, nil
  }
# More than the whole heap of a mid-size controller.
counts_from:
  mib: 128
