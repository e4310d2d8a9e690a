// Package ownership keeps a seed from acting on a namespace that another seed has taken over, as happens when a
// backup is restored while the old seed is only cut off, not dead.
//
// A [Checker] says whether this seed owns a namespace, and a [Watchdog] keeps asking while calls are running.
// Package app sets up both for --owner-check.
package ownership

import (
	"context"
	"errors"
	"time"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

// DefaultPeriod is the default of --owner-check-period.
const DefaultPeriod = 10 * time.Second

// The reasons of the condition Ready on an object that the check holds back.
const (
	ReasonNotOwner     = "NotOwner"
	ReasonOwnerUnknown = "OwnerUnknown"
)

var (
	// ErrNotOwner says that the namespace belongs to another seed.
	ErrNotOwner = errors.New("this seed is not the owner of the namespace")
	// ErrUnknown is in the chain of every other error of a [Watchdog]'s check.
	ErrUnknown = errors.New("could not tell which seed owns the namespace")
)

// Checker says whether this seed may act in a namespace.
type Checker interface {
	// Check returns nil if it may, an error that wraps [ErrNotOwner] if another seed owns the namespace, and any
	// other error if it cannot tell. The Cluster is nil outside a shoot's namespace.
	Check(ctx context.Context, namespace string, c *cluster.Cluster) error
}
