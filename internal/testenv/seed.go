// Package testenv is what this module's Ginkgo suites share: seeds, clients,
// namespaces, real processes, and faults ([Traffic]). Everything it starts is cleaned
// up with the Ginkgo node that asked for it, or within [specs.Once] with the suite.
package testenv

import (
	"context"
	"fmt"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/internal/lab/relay"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/sandbox"
)

// Seed is a sandbox seed with an administrator's uncached client.
type Seed struct {
	*sandbox.Seed
	Client client.WithWatch
}

// Scheme returns a new scheme with Kubernetes' kinds, CRDs and the extension kinds.
// Add others to a seed's client through Client.Scheme().
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(apiextensionsv1.AddToScheme(scheme))
	utilruntime.Must(extensionsv1alpha1.AddToScheme(scheme))
	utilruntime.Must(resourcesv1alpha1.AddToScheme(scheme))
	return scheme
}

// StartSeed starts a seed with the extension CRDs and any others given.
func StartSeed(ctx context.Context, crds ...*apiextensionsv1.CustomResourceDefinition) *Seed {
	ginkgo.GinkgoHelper()
	return StartSeeds(ctx, 1, crds...)[0]
}

// StartSeeds starts several seeds at once, named seed-a, seed-b and so on.
func StartSeeds(ctx context.Context, count int, crds ...*apiextensionsv1.CustomResourceDefinition) []*Seed {
	ginkgo.GinkgoHelper()
	specs.Needs("kube-apiserver and etcd")
	log.SetLogger(ginkgo.GinkgoLogr) // does nothing if the suite has set its own
	seeds := make([]*Seed, count)
	var group errgroup.Group
	for i := range seeds {
		seed := &Seed{}
		seeds[i] = seed
		closeLater(seed.stopIfStarted)
		group.Go(func() error {
			return seed.start(ctx, sandbox.Options{Name: fmt.Sprintf("seed-%c", 'a'+i), CRDs: crds, Progress: ginkgo.GinkgoWriter})
		})
	}
	gomega.Expect(group.Wait()).To(gomega.Succeed())
	return seeds
}

func (s *Seed) start(ctx context.Context, opts sandbox.Options) (err error) {
	if s.Seed, err = sandbox.StartSeed(ctx, opts); err != nil {
		return err
	}
	s.Client, err = client.NewWithWatch(s.Config(), client.Options{Scheme: Scheme()})
	return err
}

func (s *Seed) stopIfStarted() error {
	if s.Seed == nil {
		return nil
	}
	return s.Stop()
}

// Relay can cut off or stall the clients of a server.
type Relay = relay.Relay

// Relay returns a relay to the seed's API server. An extension uses it when given the flag --master with its URL.
func (s *Seed) Relay() *Relay {
	ginkgo.GinkgoHelper()
	r, err := relay.Start(strings.Trim(strings.TrimPrefix(s.Config().Host, "https://"), "/"), relay.Verbatim, relay.Verbatim)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	specs.Cleanup(r.Close)
	return r
}

func closeLater(closer func() error) {
	ginkgo.GinkgoHelper()
	specs.Cleanup(func() { gomega.Expect(closer()).To(gomega.Succeed()) })
}

// Namespace creates a namespace with a new name, and returns the name. It lasts as
// long as the seed, which has no controller to empty a deleted one.
func (s *Seed) Namespace(ctx context.Context) string {
	ginkgo.GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	gomega.Expect(s.Client.Create(ctx, namespace)).To(gomega.Succeed())
	return namespace.Name
}
