// Package leaktest fails a test if each call of a function leaves heap objects, goroutines or
// open files behind.
//
//	func TestReconcileLeavesNothingBehind(t *testing.T) {
//		r := newReconciler(t)
//		leaktest.Check(t, func() { r.Reconcile(ctx, request) })
//	}
//
// It calls the function 100 times to warm up, then in up to five rounds, each as long as
// everything before it. It reports a site only if that site grew in every round, is not
// levelling off, and is still there 6 s later. Set-up on first use, pools and small caches
// therefore pass, while a slice or map that only ever grows does not. A healthy function is
// typically called 200 times, and a leaking one 3,200, or as often as fits in a minute; see [Within].
//
// For a loop that works in the background, let the function give it one piece of work and wait
// until that is done. The example shows how.
//
// # Parallel tests
//
// The runtime's figures cover the whole process. What earlier tests left does no harm, but
// whatever grows during a check is charged to the function, so do not call t.Parallel in a test
// that makes one. Checks that do overlap take turns; one cannot be nested in another.
//
// # Limits
//
//   - A cache that is still filling in the last round looks like a leak. The defaults allow for
//     about 1,000 entries; raise [Calls] for more.
//   - So does anything that is freed later than [Settle] allows, such as entries that expire.
//   - Servers and fakes in the test's process count too. See [Ignore]. client-go's fakes keep
//     every action until their ClearActions is called.
//   - Growth under one byte a call at a site, or one goroutine or file in 100 calls, is missed.
//     So is data that fits the spare room of a slice or map, and memory outside the Go heap.
//   - A leak can hide behind much larger short-lived or bounded growth at the same site.
//   - A stack says who allocated an object, not who holds it, and has at most 24 frames.
//   - Open files have no stack, and are counted only where /proc/self/fd or /dev/fd lists them.
//     A file that the garbage collector closes is not a leak.
//   - During a check, [runtime.MemProfileRate] is 1, which slows allocation. It is restored
//     afterwards, but a -memprofile of the same run overstates what the check allocated.
package leaktest
