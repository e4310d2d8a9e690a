package actuator

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// SetUserData stores the user data of an OperatingSystemConfig where Gardener looks for it: in a Secret that the
// object owns, named in status.cloudConfig. Nil user data is not stored. Units, files and in-place updates are
// plain status fields, saved like any other.
func SetUserData(ctx context.Context, osc *extensionsv1alpha1.OperatingSystemConfig, userData []byte) error {
	c := Client(ctx)
	if c == nil {
		return errOutsideCall
	}
	if userData == nil {
		return nil
	}
	secret := &corev1.Secret{}
	secret.Namespace, secret.Name = osc.Namespace, userDataSecretName(osc)
	_, err := controllerutil.CreateOrPatch(ctx, c, secret, func() error {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[extensionsv1alpha1.OperatingSystemConfigSecretDataKey] = userData
		return controllerutil.SetControllerReference(osc, secret, c.Scheme())
	})
	if err != nil {
		return fmt.Errorf("storing the user data in Secret %s/%s: %w", secret.Namespace, secret.Name, err)
	}
	osc.Status.CloudConfig = &extensionsv1alpha1.CloudConfig{
		SecretRef: corev1.SecretReference{Namespace: secret.Namespace, Name: secret.Name},
	}
	return nil
}

func userDataSecretName(osc *extensionsv1alpha1.OperatingSystemConfig) string {
	if config := osc.Status.CloudConfig; config != nil && config.SecretRef.Name != "" {
		return config.SecretRef.Name
	}
	return "osc-result-" + osc.Name
}
