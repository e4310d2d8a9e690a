package fleet

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
)

const (
	labelManagedBy = "app.kubernetes.io/managed-by"
	// annotationCopiedKeys lists the labels and annotations that came from the source, so that they can be removed and
	// the rest kept. It also holds the [Ownership]. A hub on the first release rewrites this annotation whole, and so
	// never leaves another hub's ownership on a copy that it has taken.
	annotationCopiedKeys = "trellis.dev/copied-keys"
)

// steeringDomains, with their subdomains, are those of tools that act on an object for its labels or annotations,
// or that keep its whole content in one.
var steeringDomains = []string{
	"trellis.dev", "gardener.cloud", "kubectl.kubernetes.io", "applyset.kubernetes.io", "config.kubernetes.io", "config.k8s.io",
	"helm.sh", "argoproj.io", "fluxcd.io", "k14s.io", "cattle.io", "cluster.x-k8s.io", "cert-manager.io", "external-secrets.io",
	"sealedsecrets.bitnami.com", "k8s.emberstack.com", "replicator.v1.mittwald.de", "banzaicloud.com",
}

func steers(key string) bool {
	domain, _, prefixed := strings.Cut(key, "/")
	if !prefixed || key == v1alpha1.AnnotationSecretType { // It tells the copy's readers what they have.
		return false
	}
	return key == labelManagedBy || strings.HasPrefix(key, "kubernetes.io/service-account.") ||
		slices.ContainsFunc(steeringDomains, func(steering string) bool { return strings.HasSuffix("."+domain, "."+steering) })
}

// Portable returns those labels or annotations that a copy gets.
func Portable(all map[string]string) map[string]string {
	portable := map[string]string{}
	for key, value := range all {
		if !steers(key) {
			portable[key] = value
		}
	}
	return portable
}

type copiedKeys struct {
	Version     int      `json:"version"`
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	Ownership
}

func keysOf(obj metav1.Object) (keys copiedKeys) {
	// If it is garbled, or longer than a real API server stores, we own nothing.
	if text := obj.GetAnnotations()[annotationCopiedKeys]; len(text) <= validation.TotalAnnotationSizeLimitB {
		_ = json.Unmarshal([]byte(text), &keys)
	}
	return keys
}

// Marks returns the annotations that [MarkOf] reads.
func Marks(obj metav1.Object) map[string]string {
	if hub := CopiedFrom(obj); hub != "" {
		return map[string]string{v1alpha1.AnnotationCopiedFrom: hub, annotationCopiedKeys: obj.GetAnnotations()[annotationCopiedKeys]}
	}
	return nil
}

// Mirror marks the target as the hub's copy of the source, and gives it the source's portable labels and
// annotations. Those that the source has lost go; those that others have set stay, except for a request.
func Mirror(target, source metav1.Object, hub, manager string) {
	mirror(target, source, hub, manager, Ownership{})
}

func mirror(target, source metav1.Object, hub, manager string, owner Ownership) {
	previous := keysOf(target)
	labels, annotations := Portable(source.GetLabels()), Portable(source.GetAnnotations())
	keys, _ := json.Marshal(copiedKeys{Version: 1, Labels: slices.Sorted(maps.Keys(labels)), Annotations: slices.Sorted(maps.Keys(annotations)), Ownership: owner})

	labels[labelManagedBy] = manager
	annotations[v1alpha1.AnnotationCopiedFrom], annotations[annotationCopiedKeys] = hub, string(keys)
	target.SetLabels(overlay(labels, target.GetLabels(), previous.Labels))
	target.SetAnnotations(overlay(annotations, target.GetAnnotations(), append(previous.Annotations, constants.GardenerOperation)))
}

func overlay(ours, existing map[string]string, dropped []string) map[string]string {
	for key, value := range existing {
		if _, set := ours[key]; !set && !slices.Contains(dropped, key) {
			ours[key] = value
		}
	}
	return ours
}
