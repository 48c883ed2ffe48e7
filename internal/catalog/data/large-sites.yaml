kind: large-sites
class: large
title: The largest sites, of no known cause
explanation: |
  Where nothing is seen to grow and no known cause stands out, the largest sites are where to start
  looking. They are a lead and no verdict: a healthy program has largest sites too.

  A count of objects does not say how much memory they take. Bytes that were allocated have mostly
  been freed again, and show where the program is busy.
fix: Ask whether each should be so large, and compare with a later profile to see which of them grows.
example: |
  curl -o later.pb.gz 'http://localhost:6060/debug/pprof/heap?gc=1'
  caulk diagnose heap.pb.gz later.pb.gz
