// Package noop is what the benchmark's contestants have in common.
package noop

import (
	"context"
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
)

const (
	// Type is the spec.type of the benchmark's records.
	Type = "noop"
	// Workers is how many records are worked on at once.
	Workers = 20
)

// Actuator changes nothing. It fits either library, given that library's type of Cluster.
type Actuator[Cluster any] struct {
	// CallTime is how long Reconcile takes over it.
	CallTime time.Duration
	// Read, if set, takes the Shoot and the CloudProfile out of the library's Cluster.
	Read func(*Cluster) (*gardencorev1beta1.Shoot, *gardencorev1beta1.CloudProfile, error)
}

// Reconcile waits for CallTime. If it reads the Cluster, it looks up the Shoot's region as a cloud provider would.
func (a *Actuator[Cluster]) Reconcile(_ context.Context, _ logr.Logger, _ *extensionsv1alpha1.DNSRecord, c *Cluster) error {
	time.Sleep(a.CallTime)
	if a.Read == nil {
		return nil
	}
	shoot, profile, err := a.Read(c)
	if err == nil && !slices.ContainsFunc(profile.Spec.Regions, func(r gardencorev1beta1.Region) bool { return r.Name == shoot.Spec.Region }) {
		return fmt.Errorf("the CloudProfile has no region %s", shoot.Spec.Region)
	}
	return err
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
