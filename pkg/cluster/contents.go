package cluster

import (
	"cmp"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Contents is a whole Cluster as plain fields, for code that hands its documents around and for a test that makes one.
// The fields are named as in Gardener's library, so that ported functions keep their bodies. An absent document is nil.
type Contents struct {
	ObjectMeta   metav1.ObjectMeta
	Shoot        *gardencorev1beta1.Shoot
	Seed         *gardencorev1beta1.Seed
	CloudProfile *gardencorev1beta1.CloudProfile
}

// Contents returns a copy of all three documents, or the error of a malformed one. It is empty for a nil Cluster.
// Where one document is enough, that one's method is cheaper.
func (c *Cluster) Contents() (*Contents, error) {
	shoot, shootErr := c.Shoot()
	seed, seedErr := c.Seed()
	profile, profileErr := c.CloudProfile()
	if err := cmp.Or(shootErr, seedErr, profileErr); err != nil {
		return nil, err
	}
	return &Contents{ObjectMeta: c.ObjectMeta(), Shoot: shoot, Seed: seed, CloudProfile: profile}, nil
}

// Resource returns a Cluster resource with a copy of the contents, for a test to store or to give to [New].
func (c *Contents) Resource() *extensionsv1alpha1.Cluster {
	resource := &extensionsv1alpha1.Cluster{ObjectMeta: *c.ObjectMeta.DeepCopy()}
	if c.Shoot != nil {
		resource.Spec.Shoot.Object = c.Shoot.DeepCopy()
	}
	if c.Seed != nil {
		resource.Spec.Seed = &runtime.RawExtension{Object: c.Seed.DeepCopy()}
	}
	if c.CloudProfile != nil {
		resource.Spec.CloudProfile.Object = c.CloudProfile.DeepCopy()
	}
	return resource
}
