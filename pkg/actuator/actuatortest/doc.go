// Package actuatortest tests an actuator inside the real reconciler, from Ginkgo or from plain go test.
//
//   - A [Harness] takes one object through its life, a step at a time. [BeReady] and the other matchers judge it.
//   - [Conformance] checks the rules that every actuator must keep.
//   - [Sweep] disturbs every write of every operation, and checks that the end is the same.
//
// The cluster is kept in memory unless [Options.APIServer] names a real one. Nothing runs in the background: each
// step returns when the reconciler has nothing left to do, and the reconciler's clock moves only when told to.
package actuatortest
