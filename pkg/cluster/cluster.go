// Package cluster reads Gardener's Cluster resource, which describes the shoot that a seed namespace manages.
//
// A Cluster embeds three JSON documents, and the CloudProfile among them can be large. Each is decoded only when
// it is first asked for.
package cluster

import (
	"strconv"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Cluster is one version of a Cluster resource. It is safe for concurrent use.
//
// Outside a shoot's namespace an actuator gets a nil Cluster. Every method is safe to call on nil, and then
// returns zero values.
type Cluster struct {
	meta         metav1.ObjectMeta
	shoot        func() (*gardencorev1beta1.Shoot, error)
	seed         func() (*gardencorev1beta1.Seed, error)
	cloudProfile func() (*gardencorev1beta1.CloudProfile, error)
}

// New wraps a Cluster resource, which must not be changed afterwards.
func New(resource *extensionsv1alpha1.Cluster) *Cluster {
	return &Cluster{
		meta:         resource.ObjectMeta,
		shoot:        decodeOnce(resource.Name, "shoot", &resource.Spec.Shoot, decode[gardencorev1beta1.Shoot]),
		seed:         decodeOnce(resource.Name, "seed", resource.Spec.Seed, decode[gardencorev1beta1.Seed]),
		cloudProfile: decodeOnce(resource.Name, "cloudProfile", &resource.Spec.CloudProfile, decodeProfile),
	}
}

// ObjectMeta returns a copy of the Cluster's own metadata. Its name is that of the shoot's namespace.
func (c *Cluster) ObjectMeta() metav1.ObjectMeta {
	if c == nil {
		return metav1.ObjectMeta{}
	}
	return *c.meta.DeepCopy()
}

// Shoot returns a copy of the Shoot, or nil if the Cluster holds none.
func (c *Cluster) Shoot() (*gardencorev1beta1.Shoot, error) {
	if c == nil {
		return nil, nil
	}
	shoot, err := c.shoot()
	return shoot.DeepCopy(), err
}

// Seed returns a copy of the Seed, or nil if the Cluster holds none.
func (c *Cluster) Seed() (*gardencorev1beta1.Seed, error) {
	if c == nil {
		return nil, nil
	}
	seed, err := c.seed()
	return seed.DeepCopy(), err
}

// CloudProfile returns a copy of the CloudProfile, or nil if the Cluster holds none.
func (c *Cluster) CloudProfile() (*gardencorev1beta1.CloudProfile, error) {
	if c == nil {
		return nil, nil
	}
	profile, err := c.cloudProfile()
	return profile.DeepCopy(), err
}

// ShootErr returns the error of [Cluster.Shoot], without the cost of a copy.
func (c *Cluster) ShootErr() error {
	if c == nil {
		return nil
	}
	_, err := c.shoot()
	return err
}

// ShootName returns the name of the Shoot, without the cost of a copy.
func (c *Cluster) ShootName() string {
	return c.readableShoot().Name
}

// HibernationEnabled reports whether the Shoot is meant to be hibernated. It may still be going to sleep.
func (c *Cluster) HibernationEnabled() bool {
	hibernation := c.readableShoot().Spec.Hibernation
	return hibernation != nil && hibernation.Enabled != nil && *hibernation.Enabled
}

// Hibernated reports whether the Shoot is asleep and meant to stay so.
func (c *Cluster) Hibernated() bool {
	return c.HibernationEnabled() && c.readableShoot().Status.IsHibernated
}

// Failed reports whether Gardener has given up on the Shoot's last operation.
func (c *Cluster) Failed() bool {
	last := c.readableShoot().Status.LastOperation
	return last != nil && last.State == gardencorev1beta1.LastOperationStateFailed
}

// Deleting reports whether the Shoot is being deleted.
func (c *Cluster) Deleting() bool {
	return c.readableShoot().DeletionTimestamp != nil
}

// Forced reports whether the Shoot is marked for force deletion.
func (c *Cluster) Forced() bool {
	forced, _ := strconv.ParseBool(c.readableShoot().Annotations[constants.AnnotationConfirmationForceDeletion])
	return forced
}

var noShoot gardencorev1beta1.Shoot

// readableShoot returns the shared Shoot. One that is absent or malformed reads as empty; Shoot tells which.
func (c *Cluster) readableShoot() *gardencorev1beta1.Shoot {
	if c != nil {
		if shoot, _ := c.shoot(); shoot != nil {
			return shoot
		}
	}
	return &noShoot
}
