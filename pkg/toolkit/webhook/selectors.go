package webhook

import (
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ForControlPlane returns the webhook "controlplane": for what Gardener marks as a provider's to mutate, in the
// namespaces of that provider's shoots.
func ForControlPlane(provider string, handlers ...Handler) Webhook {
	return Webhook{
		Name: "controlplane", Handlers: handlers,
		NamespaceSelector: selector(is(constants.LabelShootProvider, provider)),
		ObjectSelector:    Labelled(constants.LabelExtensionProviderMutatedByControlplaneWebhook, "true"),
	}
}

// ForSeedProvider returns the webhook "seedprovider": for all control planes on a seed of that provider.
func ForSeedProvider(provider string, handlers ...Handler) Webhook {
	return Webhook{Name: "seedprovider", Handlers: handlers, NamespaceSelector: selector(is(constants.LabelSeedProvider, provider))}
}

// ForCloudProvider returns the webhook "cloudprovider": for the Secret of that name of a provider's shoots.
func ForCloudProvider(provider string, handlers ...Handler) Webhook {
	return Webhook{
		Name: "cloudprovider", Handlers: handlers,
		NamespaceSelector: selector(is(constants.LabelShootProvider, provider)),
		ObjectSelector:    Labelled(constants.GardenerPurpose, constants.SecretNameCloudProvider),
	}
}

// ForNetwork returns the webhook "network": for the namespaces of shoots with that provider and networking type.
func ForNetwork(provider, networking string, handlers ...Handler) Webhook {
	return Webhook{
		Name: "network", Handlers: handlers,
		NamespaceSelector: selector(is(constants.LabelShootProvider, provider), is(constants.LabelNetworkingProvider, networking)),
	}
}

// ForShoot returns the webhook "shoot": for the namespace kube-system inside shoots.
func ForShoot(handlers ...Handler) Webhook {
	return Webhook{Name: "shoot", Target: Shoot, Handlers: handlers, NamespaceSelector: selector(is(constants.GardenerPurpose, metav1.NamespaceSystem))}
}

// ExtensionNamespaces selects the namespaces that have an Extension of that type. For the classes seed and garden it
// selects the namespace garden. With both sorts of class, a namespace must meet both conditions, as in Gardener.
func ExtensionNamespaces(extensionType string, classes ...extensionsv1alpha1.ExtensionClass) *metav1.LabelSelector {
	var all []metav1.LabelSelectorRequirement
	if slices.Contains(classes, extensionsv1alpha1.ExtensionClassSeed) || slices.Contains(classes, extensionsv1alpha1.ExtensionClassGarden) {
		all = append(all, is(corev1.LabelMetadataName, constants.GardenNamespace))
	}
	if len(all) == 0 || slices.Contains(classes, extensionsv1alpha1.ExtensionClassShoot) {
		all = append(all, is(constants.LabelExtensionPrefix+extensionType, "true"))
	}
	return selector(all...)
}

// GardenObjects selects, for an admission component, the garden's objects that use a type of extension. The family is
// the first word of Gardener's label, such as provider, networking or extensions.
func GardenObjects(family, extensionType string) *metav1.LabelSelector {
	return Labelled(family+"."+constants.LabelExtensionPrefix+extensionType, "true")
}

// Labelled selects what has a label with that value.
func Labelled(key, value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}

func selector(all ...metav1.LabelSelectorRequirement) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: all}
}

func is(key, value string) metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}}
}
