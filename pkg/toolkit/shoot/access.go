// Package shoot connects an extension, and the pods that it runs in a seed, to a shoot and to the garden.
package shoot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/internal/scope"
)

const (
	// KubeconfigPath is where a container finds the shoot's kubeconfig after [Access.Mount].
	KubeconfigPath = kubeconfigDir + "/kubeconfig"

	kubeconfigDir    = "/var/run/secrets/gardener.cloud/shoot/generic-kubeconfig"
	kubeconfigVolume = "kubeconfig"
	accessPrefix     = "shoot-access-"

	// minTokenLifetime is the least that an API server grants.
	minTokenLifetime = 10 * time.Minute
)

// Access is a Secret in a shoot's namespace of the seed, in which Gardener's resource manager keeps a token for a
// ServiceAccount of the shoot. It makes that account too. Grant it its rights with a ManagedResource.
type Access struct {
	// Name is required. The Secret is called shoot-access-NAME.
	Name string
	// ServiceAccount defaults to Name.
	ServiceAccount string
	// ServiceAccountNamespace defaults to kube-system.
	ServiceAccountNamespace string
	// TokenLifetime defaults to the resource manager's, 12 hours.
	TokenLifetime time.Duration
}

// SecretName returns the name of the Secret.
func (a Access) SecretName() string { return accessPrefix + strings.TrimPrefix(a.Name, accessPrefix) }

// Apply creates or updates the Secret, and leaves its token alone. It does not wait for one: a pod that mounts it does.
func (a Access) Apply(ctx context.Context, namespace string) error {
	a.ServiceAccount = cmp.Or(a.ServiceAccount, strings.TrimPrefix(a.Name, accessPrefix))
	a.ServiceAccountNamespace = cmp.Or(a.ServiceAccountNamespace, metav1.NamespaceSystem)
	c, err := scope.Client(ctx)
	if err = cmp.Or(a.check(), err); err == nil {
		err = objects.Retry(func() error { return a.write(ctx, c, namespace) })
	}
	if err != nil {
		return fmt.Errorf("access secret %q in namespace %s: %w", a.Name, namespace, err)
	}
	return nil
}

func (a Access) check() error {
	const cure = "use lower-case letters, digits and dashes"
	switch {
	case len(validation.IsDNS1123Subdomain(a.SecretName())) > 0:
		return errors.New("its Name cannot be part of a Secret's name; " + cure)
	case len(validation.IsDNS1123Subdomain(a.ServiceAccount)) > 0:
		return fmt.Errorf("its ServiceAccount %q is not a name; %s", a.ServiceAccount, cure)
	case len(validation.IsDNS1123Label(a.ServiceAccountNamespace)) > 0:
		return fmt.Errorf("its ServiceAccountNamespace %q is not a name; %s", a.ServiceAccountNamespace, cure)
	case a.TokenLifetime != 0 && a.TokenLifetime < minTokenLifetime:
		return fmt.Errorf("its TokenLifetime is %s; give %s or more", a.TokenLifetime, minTokenLifetime)
	}
	return nil
}

func (a Access) write(ctx context.Context, c client.Client, namespace string) error {
	stored, err := a.read(ctx, c, namespace)
	if apierrors.IsNotFound(err) {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: a.SecretName()}, Type: corev1.SecretTypeOpaque}
		return c.Create(ctx, a.mark(secret))
	}
	if err != nil {
		return err
	}
	secret := a.mark(stored.DeepCopy())
	if equality.Semantic.DeepEqual(stored, secret) {
		return nil
	}
	// The resource manager may be writing a token. Without the lock it could be lost, and its time of renewal kept.
	return c.Patch(ctx, secret, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{}))
}

func (a Access) read(ctx context.Context, c client.Reader, namespace string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	return secret, c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: a.SecretName()}, secret)
}

func (a Access) mark(secret *corev1.Secret) *corev1.Secret {
	meta := &secret.ObjectMeta
	metav1.SetMetaDataLabel(meta, resourcesv1alpha1.ResourceManagerPurpose, resourcesv1alpha1.LabelPurposeTokenRequest)
	metav1.SetMetaDataLabel(meta, resourcesv1alpha1.ResourceManagerClass, resourcesv1alpha1.ResourceManagerClassShoot)
	metav1.SetMetaDataAnnotation(meta, resourcesv1alpha1.ServiceAccountName, a.ServiceAccount)
	metav1.SetMetaDataAnnotation(meta, resourcesv1alpha1.ServiceAccountNamespace, a.ServiceAccountNamespace)

	const lifetime = resourcesv1alpha1.ServiceAccountTokenExpirationDuration
	if stored, _ := time.ParseDuration(meta.Annotations[lifetime]); a.TokenLifetime == 0 {
		delete(meta.Annotations, lifetime)
	} else if stored != a.TokenLifetime { // It may be spelt in another way.
		meta.Annotations[lifetime] = a.TokenLifetime.String()
	}
	// If the Secret has a kubeconfig, the resource manager writes the token into that, and not under the key that pods mount.
	delete(secret.Data, resourcesv1alpha1.DataKeyKubeconfig)
	return secret
}

// Delete removes the Secret if it is there. Call it from Delete and from Migrate.
func (a Access) Delete(ctx context.Context, namespace string) error {
	c, err := scope.Client(ctx)
	if err != nil {
		return err
	}
	secret, err := a.read(ctx, c, namespace)
	if err == nil {
		err = c.Delete(ctx, secret)
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting the access secret %q in namespace %s: %w", a.Name, namespace, err)
	}
	return nil
}

// Mount gives the named containers of a pod, or else all of them, a kubeconfig for the shoot at [KubeconfigPath].
// It fails, and changes nothing, if the pod has no container of such a name.
func (a Access) Mount(pod *corev1.PodSpec, c *cluster.Cluster, containers ...string) error {
	var chosen []*corev1.Container
	for _, list := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range list {
			if len(containers) == 0 || slices.Contains(containers, list[i].Name) {
				chosen = append(chosen, &list[i])
			}
		}
	}
	for _, name := range containers {
		if !slices.ContainsFunc(chosen, func(c *corev1.Container) bool { return c.Name == name }) {
			return fmt.Errorf("the pod has no container %q to mount %s in; add the container first, or correct the name", name, a.SecretName())
		}
	}
	pod.Volumes = put(pod.Volumes, corev1.Volume{Name: kubeconfigVolume, VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{DefaultMode: new(int32(0o644)), Sources: []corev1.VolumeProjection{
			project(GenericKubeconfigName(c), resourcesv1alpha1.DataKeyKubeconfig),
			project(a.SecretName(), resourcesv1alpha1.DataKeyToken),
		}},
	}}, func(v corev1.Volume) string { return v.Name })
	for _, container := range chosen {
		mount := corev1.VolumeMount{Name: kubeconfigVolume, MountPath: kubeconfigDir, ReadOnly: true}
		container.VolumeMounts = put(container.VolumeMounts, mount, func(m corev1.VolumeMount) string { return m.Name })
	}
	return nil
}

// GenericKubeconfigName returns the name of the Secret with the kubeconfig that every access secret's token goes
// with, for a chart that mounts it itself. It changes when the shoot's CA does, so ask on each pass.
func GenericKubeconfigName(c *cluster.Cluster) string {
	name := c.ObjectMeta().Annotations[v1beta1constants.AnnotationKeyGenericTokenKubeconfigSecretName]
	return cmp.Or(name, v1beta1constants.SecretNameGenericTokenKubeconfig)
}

func project(secret, key string) corev1.VolumeProjection {
	return corev1.VolumeProjection{Secret: &corev1.SecretProjection{
		LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Items: []corev1.KeyToPath{{Key: key, Path: key}}, Optional: new(false),
	}}
}

// put replaces the item of the same name where it stands, or else appends it.
func put[T any](items []T, item T, nameOf func(T) string) []T {
	if i := slices.IndexFunc(items, func(other T) bool { return nameOf(other) == nameOf(item) }); i >= 0 {
		items[i] = item
		return items
	}
	return append(items, item)
}
