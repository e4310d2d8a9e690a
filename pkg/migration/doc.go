// Package migration moves a namespace's extension objects to another cluster, backs them up, and restores them.
//
// [PlanMove], [PlanAbort] and [PlanRestore] check and change nothing; [Plan.Run] does the work. A run may be killed
// at any point, and may overlap with others: the next plan picks up from what the two clusters hold.
//
// Three rules make that safe without a lock.
//
// Each move has a number, higher than any before it, which it writes to both Namespaces first (ledger.go). Runs
// in the same direction share the number and do the same idempotent work. A run that finds another move there stops.
//
// A run reads objects, then checks the Namespaces, and only then writes, always naming the version that it read
// (drive.go). A newer move writes to each object before it relies on it, so a late write of an older one fails.
// Only a creation names no version, and what it creates waits for state until a later round has checked again.
//
// Of an object's two copies, the one that was last asked to restore holds the truth (pair.go). A move brings that
// to the target, wherever it is, so an abort is nothing but a move the other way.
package migration
