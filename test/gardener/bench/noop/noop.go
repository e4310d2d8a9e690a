// Package noop is what the benchmark's contestants have in common.
package noop

import (
	"context"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
)

const (
	// Type is the spec.type of the benchmark's records.
	Type = "noop"
	// Workers is how many records are worked on at once.
	Workers = 20
)

// Actuator does nothing. It fits either library, given that library's type of Cluster.
type Actuator[Cluster any] struct {
	// CallTime is how long Reconcile takes over it.
	CallTime time.Duration
}

// Reconcile waits for CallTime.
func (a *Actuator[Cluster]) Reconcile(context.Context, logr.Logger, *extensionsv1alpha1.DNSRecord, *Cluster) error {
	time.Sleep(a.CallTime)
	return nil
}

// Restore succeeds.
func (*Actuator[Cluster]) Restore(context.Context, logr.Logger, *extensionsv1alpha1.DNSRecord, *Cluster) error {
	return nil
}

// Migrate succeeds.
func (*Actuator[Cluster]) Migrate(context.Context, logr.Logger, *extensionsv1alpha1.DNSRecord, *Cluster) error {
	return nil
}

// Delete succeeds.
func (*Actuator[Cluster]) Delete(context.Context, logr.Logger, *extensionsv1alpha1.DNSRecord, *Cluster) error {
	return nil
}

// ForceDelete succeeds.
func (*Actuator[Cluster]) ForceDelete(context.Context, logr.Logger, *extensionsv1alpha1.DNSRecord, *Cluster) error {
	return nil
}
