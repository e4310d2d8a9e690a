// Package migration moves a namespace's extension objects to another cluster, backs them up, and restores them.
//
// [PlanMove], [PlanAbort] and [PlanRestore] check and change nothing; [Plan.Run] does the work. A run may be killed
// at any point, and may overlap with others: the next plan picks up from what the two clusters hold.
//
// Objects go from a source, which is a cluster or a backup, to a target. A run is one execution of a plan, and several
// runs may work on one move. The Secrets and other plain objects that go along are the extension objects' companions.
//
// Four rules make overlapping runs safe without a lock.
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
//
// An edit is never overwritten unseen. A copy keeps a baseline of its original (edits.go), and the original is deleted
// only in a version that still matches it (clear.go). Otherwise the steps are taken again, and carry the edit over.
//
// # Epochs
//
// Those rules order what two clusters that answer do. A cluster that was given up for dead takes no part in them, so
// each move, abort and restore also has an epoch, which extensions put on what they make (epoch.go, and
// actuator.Epoch). It is the time of the plan in Unix milliseconds, raised above every epoch that the plan can see:
// in both Namespaces, on the objects, and in the backup. The first run to enter the move fixes it, and every request
// to restore carries it. So a run that is resumed or thaws, or a target that wakes with requests pending, acts with the
// epoch of the old decision, and gains nothing by being late.
//
// A move writes its epoch to the source before the target gets any request. So whatever is later planned from that
// source, or from a backup taken there since, has a higher one, whatever the clocks say. That covers an abort, and the
// rollback from a dead target: if it returns, it can neither take back nor delete what the source holds again.
//
// Clocks decide only between holders that cannot know of one another: two restores of one backup, a restore of a
// backup that is older than a move, a request that carries no epoch, and objects that are created anew. There the later
// one wins if the clocks involved differ by less than the time between the two. If not, the earlier one stays the
// holder, and the later one's objects fail and change nothing.
package migration
