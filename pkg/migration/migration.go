package migration

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/rest"
)

var (
	// ErrSuperseded says that another move of the namespace has begun, and that this one has stopped for it.
	ErrSuperseded = errors.New("another move of the namespace has taken over")
	// ErrStalled says that objects have failed, or not been picked up, for longer than [Options.Patience].
	ErrStalled = errors.New("no progress")
)

// Cluster is one end of a move.
type Cluster struct {
	// Name is how messages call the cluster. Default: its address.
	Name string
	// Config is required. A QPS of zero means no limit.
	Config *rest.Config
	// SeedName is the --seed-name of the cluster's extensions, which goes into the owner record when the namespace
	// arrives. Default: the one that they announce on their Leases, else the UID of kube-system.
	SeedName string

	// shared is set by Connect.
	shared *connection
}

// Options tune a move, a backup or a restore. The zero value works.
type Options struct {
	// Include names more of the namespace to copy: "deployments" for all of a resource, "secret/tls" for one object.
	Include []string
	// KeepTarget is for a target that already has things under the same names, as when a GitOps tool has applied them
	// there. Its Secrets then stay as they are, and its extension objects keep their spec but get the source's state.
	// Without it, the checks refuse an unrelated object, and an earlier copy is replaced.
	KeepTarget bool
	// Parallelism is how many requests are under way at once. Default: 32.
	Parallelism int
	// Patience is how long to wait while no object finishes and none is being worked on. Default: 30 seconds.
	Patience time.Duration
	// OwnerCheckPeriod is the source's --owner-check-period, which a restore waits out. Default: that flag's.
	OwnerCheckPeriod time.Duration
	// Progress is told how far a run has come, by one goroutine at a time.
	Progress func(Progress)
}

// Progress is the state of the step that is under way.
type Progress struct {
	// Step describes the step, for people.
	Step        string
	Done, Total int
	// Trouble names an object that fails, if any does, with its error. It holds text from that object.
	Trouble string
}

// Plan is a move or restore whose checks have passed. Objects are named as kubectl does it: dnsrecord/www.
type Plan struct {
	Namespace string
	// From and To name where the objects come from and go to. For an abort, From is the move's target.
	From, To string
	// Objects are the extension objects that will end up Ready on To, except those that a restore finds at work there.
	Objects []string
	// Copies are the other objects that go with them. Migrate may name more.
	Copies []string
	// Steps describes what Run will do. It is empty if nothing is left to do.
	Steps []string
	// Notes are what an operator should know first, such as that a GitOps tool manages the namespace.
	Notes []string

	move *move
	// due says that something is left to do.
	due bool
}

// PlanMove checks that a namespace can move, or that a move which was cut short can go on.
func PlanMove(ctx context.Context, namespace string, from, to Cluster, opts Options) (*Plan, error) {
	return (&move{namespace: namespace, opts: opts}).planBetween(ctx, from, to)
}

// PlanAbort checks that a move, finished or not, can be taken back. The arguments are those of its [PlanMove].
func PlanAbort(ctx context.Context, namespace string, from, to Cluster, opts Options) (*Plan, error) {
	return (&move{namespace: namespace, opts: opts, abort: true}).planBetween(ctx, to, from)
}

// PlanRestore checks that a backup can be restored. Only an owner record keeps the source, should it return,
// from acting too.
func PlanRestore(ctx context.Context, backup *Backup, to Cluster, opts Options) (*Plan, error) {
	return (&move{namespace: backup.Namespace(), opts: opts, backup: backup}).planRestore(ctx, to)
}

// Run carries out the plan, once. After an error nothing is lost: a new plan finishes the job or takes it back.
func (p *Plan) Run(ctx context.Context) error {
	if !p.due {
		return nil
	}
	return p.move.run(ctx)
}
