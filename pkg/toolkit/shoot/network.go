package shoot

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
)

// ServiceDNSNames returns the names under which pods reach a Service, for its certificate.
func ServiceDNSNames(name, namespace string) []string {
	qualified := name + "." + namespace
	return []string{name, qualified, qualified + ".svc", qualified + ".svc.cluster.local"}
}

// NetworkPolicyLabel returns the key of the label that lets a pod in a seed reach a Service, if its value is
// "allowed". The port is the TCP port of the Service's pods, not of the Service.
func NetworkPolicyLabel(service string, port int32) string {
	name := fmt.Sprintf("to-%s-tcp-%d", service, port)
	if limit := validation.LabelValueMaxLength; len(name) > limit {
		name = fmt.Sprintf("%s-%x", name[:limit-6], sha256.Sum256([]byte(name)))[:limit]
	}
	return resourcesv1alpha1.NetworkPolicyLabelKeyPrefix + name
}

// AllowFrom annotates a Service in a seed so that a group of Gardener's pods may reach these TCP ports of its pods.
// The groups are all-scrape-targets (a shoot's Prometheus), all-seed-scrape-targets, all-garden-scrape-targets and
// all-webhook-targets (API servers).
func AllowFrom(service *corev1.Service, group string, ports ...int32) {
	var allowed []networkingv1.NetworkPolicyPort
	for _, port := range ports {
		allowed = append(allowed, networkingv1.NetworkPolicyPort{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(port))})
	}
	key := resourcesv1alpha1.NetworkPolicyFromPolicyAnnotationPrefix + group + resourcesv1alpha1.NetworkPolicyFromPolicyAnnotationSuffix
	if len(allowed) == 0 { // A policy without ports opens all of them.
		delete(service.Annotations, key)
		return
	}
	encoded, _ := json.Marshal(allowed) // Ports always encode.
	metav1.SetMetaDataAnnotation(&service.ObjectMeta, key, string(encoded))
}
