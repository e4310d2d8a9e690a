package playground

import (
	"context"
	"errors"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/apis/trellis/v1alpha1"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

const (
	exampleDNSSecret = "dns"
	// exampleServer is what example/dns/secret-rfc2136.yaml has in place of the reader's own.
	exampleServer = "ns.example.test:53"
	examplePeriod = 250 * time.Millisecond
)

// AddExampleSecrets makes the Secrets that the manifests in example/ name. Each seed's kubeconfigs lead to the other.
func (p *Playground) AddExampleSecrets(ctx context.Context) error {
	var failures []error
	for seed, other := range map[*Seed]*Seed{p.A: p.B, p.B: p.A} {
		kubeconfig, err := os.ReadFile(other.Kubeconfig())
		if err != nil {
			return err
		}
		add := func(namespace, name string, data map[string][]byte) error {
			return seed.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: data})
		}
		access := func() map[string][]byte { return map[string][]byte{clientmap.SecretKey: kubeconfig} }
		failures = append(failures, add(metav1.NamespaceDefault, exampleDNSSecret, p.DNS.SecretData()),
			add(metav1.NamespaceDefault, "edge", access()), add(metav1.NamespaceDefault, "workload-cluster", access()), add(v1alpha1.DefaultNamespace, "europe", access()))
	}
	return errors.Join(failures...)
}

// FillExampleSecret points the example's DNS Secret at our server whenever it is applied unedited, until the context ends.
func (p *Playground) FillExampleSecret(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		for _, seed := range p.seeds() {
			secret := &corev1.Secret{}
			err := seed.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: exampleDNSSecret}, secret)
			if err == nil && string(secret.Data["server"]) == exampleServer {
				secret.Data = p.DNS.SecretData()
				_ = seed.Client.Update(ctx, secret) // The next round tries again.
			}
		}
	}, examplePeriod)
}
