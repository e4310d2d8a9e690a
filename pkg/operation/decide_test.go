package operation_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/pkg/operation"
)

const (
	reconcile    = operation.Reconcile
	restore      = operation.Restore
	migrate      = operation.Migrate
	waitForState = operation.WaitForState

	done     = "Create/Succeeded"
	migrated = "Migrate/Succeeded"
)

var _ = DescribeTable("Decide",
	func(f facts, want string) { Expect(spell(f.decide())).To(Equal(want)) },

	Entry("a new object is created", facts{NoFinalizer: true}, "Call Create"),
	Entry("a request does not change that", facts{Request: reconcile}, "Call Create"),
	Entry("an unfinished create goes on", facts{Last: "Create/Error", Request: reconcile}, "Call Create"),
	Entry("finished work rests", facts{Last: done}, "Wait UpToDate"),
	Entry("a request starts it again", facts{Last: done, Request: reconcile}, "Call Reconcile"),
	Entry("an unknown request is none", facts{Last: done, Request: "Reconcile"}, "Wait UpToDate"),
	Entry("a consumed request survives a crash", facts{Last: "Reconcile/Processing"}, "Call Reconcile"),
	Entry("a changed spec waits for its request", facts{Last: done, SpecChanged: true}, "Wait SpecNotRequested"),
	Entry("also when a resync is due", facts{Last: done, SpecChanged: true, Resync: true}, "Wait SpecNotRequested"),
	Entry("unless the spec is followed", facts{Last: done, SpecChanged: true, FollowSpec: true}, "Call Reconcile"),
	Entry("a resync is marked as one", facts{Last: done, Resync: true}, "Call Reconcile as resync"),

	Entry("restore is heeded", facts{Request: restore, NoFinalizer: true}, "Call Restore"),
	Entry("reconcile cannot cancel a restore", facts{Last: "Restore/Error", Request: reconcile}, "Call Restore"),
	Entry("restore takes a migrated object back", facts{Last: migrated, Request: restore}, "Call Restore"),
	Entry("migrate is heeded", facts{Last: done, Request: migrate}, "Call Migrate"),
	Entry("migrate overtakes a restore", facts{Last: "Restore/Processing", Request: migrate}, "Call Migrate"),
	Entry("reconcile cannot cancel a migration", facts{Last: "Migrate/Error", Request: reconcile}, "Call Migrate"),
	Entry("a migrated object is released", facts{Last: migrated}, "Release Migrate"),
	Entry("and then left alone", facts{Last: migrated, NoFinalizer: true, Request: reconcile, Resync: true}, "Wait Migrated"),
	Entry("a kind that cannot move ignores migrate", facts{Bastion: true, Last: done, Request: migrate}, "Wait UpToDate"),

	Entry("a deletion calls Delete", facts{Last: done, Deleted: true}, "Call Delete"),
	Entry("also after a failed create", facts{Last: "Create/Error", Deleted: true}, "Call Delete"),
	Entry("and outranks restore", facts{Last: done, Deleted: true, Request: restore}, "Call Delete"),
	Entry("but not migrate", facts{Last: done, Deleted: true, Request: migrate}, "Call Migrate"),
	Entry("it first finishes a migration", facts{Last: "Migrate/Error", Deleted: true}, "Call Migrate"),
	Entry("it only releases a migrated object", facts{Last: migrated, Deleted: true}, "Release Migrate"),
	Entry("or one that waits for its state", facts{Last: done, Deleted: true, Request: waitForState}, "Release Delete"),
	Entry("a finished Delete is not repeated", facts{Last: "Delete/Succeeded", Deleted: true}, "Release Delete"),
	Entry("without our finalizer it is not ours", facts{Last: done, Deleted: true, NoFinalizer: true}, "Wait Released"),
	Entry("the Shoot can force it", facts{Last: done, Deleted: true, ShootForced: true}, "Call Delete forced"),
	Entry("but not a Bastion's", facts{Bastion: true, Last: done, Deleted: true, ShootForced: true}, "Call Delete"),
	Entry("the annotation forces it without a Cluster", facts{Last: done, Deleted: true, ForceAnnotation: true, NoCluster: true}, "Call Delete forced"),
	Entry("force never destroys what is moving", facts{Last: "Migrate/Error", Deleted: true, ForceAnnotation: true}, "Release Delete"),

	Entry("a pause holds a deletion", facts{Last: done, Deleted: true, Paused: true}, "Wait Paused"),
	Entry("wait-for-state holds a create", facts{Request: waitForState}, "Wait WaitingForState"),
	Entry("a missing Cluster holds", facts{NoCluster: true}, "Wait ClusterMissing"),
	Entry("a failed Shoot holds a deletion", facts{Last: done, Deleted: true, ShootFailed: true}, "Wait ShootFailed"),
	Entry("but not a Bastion", facts{Bastion: true, ShootFailed: true}, "Call Create"),
	Entry("a moved namespace holds a create", facts{Moved: true}, "Wait NamespaceMoved"),
	Entry("lets a migration through", facts{Moved: true, Last: done, Request: migrate}, "Call Migrate"),
	Entry("and turns a deletion into one", facts{Moved: true, Last: done, Deleted: true}, "Call Migrate"),
	Entry("or releases a kind that cannot move", facts{Bastion: true, Moved: true, Last: done, Deleted: true}, "Release Delete"),
)

var _ = DescribeTable("A switch", func(value string, paused, forced, readable bool) {
	obj := facts{Last: done, Deleted: true}.object()
	decide := func(key string) string {
		obj.SetAnnotations(map[string]string{key: value})
		_, err := operation.Switch(obj, key)
		Expect(err == nil).To(Equal(readable))
		return spell(operation.Decide(obj, nil, operation.Facts{Finalizer: finalizer}))
	}
	holds, forces := decide(operation.AnnotationPaused) == "Wait Paused", decide(operation.AnnotationForceDelete) == "Call Delete forced"
	Expect([]bool{holds, forces}).To(HaveExactElements(paused, forced))
},
	EntryDescription("%[1]q"),
	Entry(nil, "True", true, true, true),
	Entry(nil, "YES", true, true, true),
	Entry(nil, "1", true, true, true),
	Entry(nil, " on\r\n", true, true, true),
	Entry(nil, "False", false, false, true),
	Entry(nil, "no", false, false, true),
	Entry(nil, "0", false, false, true),
	Entry(nil, "", true, false, false),
	Entry(nil, "ture", true, false, false),
	Entry(nil, `"true"`, true, false, false),
)
