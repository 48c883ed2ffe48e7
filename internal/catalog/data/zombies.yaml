kind: zombies
class: outside-heap
title: Child processes have exited and were never waited for
explanation: |
  A child that has exited stays in the process table as a zombie until its parent waits for it. A
  program that calls Start and never Wait leaves one for each command. A program that is PID 1 in
  its container also inherits its children's orphans, such as the helpers that git starts, and Go
  never waits for those.

  A zombie has given up its own memory and keeps a few KiB of the kernel's, so zombies seldom cause
  a kill. They use up process IDs, and then nothing in the pod, or on the node, can start.
fix: >-
  Call Wait on every command that is started. If the program is PID 1, run it under an init such as
  tini, or set shareProcessNamespace in the pod.
example: |
  if err := cmd.Start(); err != nil {
      return err
  }
  defer cmd.Wait() // also after Kill
next:
  why: See which parent the zombies have. If it is PID 1, they may be orphans
  command: sh -c 'grep -l "^State:.Z" /proc/[0-9]*/status | xargs grep -h ^PPid | sort | uniq -c'
