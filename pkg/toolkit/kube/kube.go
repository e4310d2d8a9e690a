// Package kube has the small jobs on Kubernetes objects that most extensions share: reading what a Shoot refers to,
// deleting, and Gardener's conventions for names and labels.
package kube

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/toolkit/internal/scope"
)

// Delete deletes objects by name, and does not wait for them to go. It sends no write for one that is absent or
// already being deleted, or whose kind the cluster does not know.
func Delete(ctx context.Context, objects ...client.Object) error {
	c, err := scope.Client(ctx)
	if err != nil {
		return err
	}
	for _, obj := range objects {
		kind, err := c.GroupVersionKindFor(obj)
		if err != nil {
			return err
		}
		// Unstructured objects are read past the cache, which may lag, and would watch the whole kind.
		live := &unstructured.Unstructured{}
		live.SetGroupVersionKind(kind)
		if err := c.Get(ctx, client.ObjectKeyFromObject(obj), live); absent(err) || live.GetDeletionTimestamp() != nil {
			continue
		}
		// Any other failure of the read is passed over, so that an extension that may delete the kind but not read it still can.
		if err := c.Delete(ctx, obj); err != nil && !absent(err) {
			return fmt.Errorf("deleting %s %q: %w", kind.Kind, obj.GetName(), err)
		}
	}
	return nil
}

func absent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// PrometheusMeta returns the metadata by which one of Gardener's Prometheus instances, such as shoot or seed, finds a
// ServiceMonitor, ScrapeConfig or PrometheusRule.
func PrometheusMeta(prometheus, name, namespace string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: prometheus + "-" + name, Namespace: namespace, Labels: map[string]string{"prometheus": prometheus}}
}

// TLSCipherSuites returns the value of --tls-cipher-suites that Gardener gives to control-plane components.
// The order is Gardener's too, since another would restart them.
func TLSCipherSuites() []string {
	return []string{
		"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
		"TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384",
		"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
		"TLS_CHACHA20_POLY1305_SHA256", "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305",
	}
}
