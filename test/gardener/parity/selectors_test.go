package parity_test

import (
	"context"
	"testing"

	theirwebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	"github.com/gardener/gardener/extensions/pkg/webhook/cloudprovider"
	"github.com/gardener/gardener/extensions/pkg/webhook/controlplane"
	"github.com/gardener/gardener/extensions/pkg/webhook/network"
	"github.com/gardener/gardener/extensions/pkg/webhook/shoot"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
)

// schemeOnly is as much of a manager as Gardener needs to describe a webhook.
type schemeOnly struct{ manager.Manager }

func (schemeOnly) GetScheme() *runtime.Scheme { return kubernetes.SeedScheme }
func (schemeOnly) GetClient() client.Client   { return nil }

type idleMutator struct{}

func (idleMutator) Mutate(context.Context, client.Object, client.Object) error { return nil }

func TestWebhookSelectors(t *testing.T) {
	g, mgr := NewWithT(t), schemeOnly{}
	same := func(ours webhook.Webhook) func(*theirwebhook.Webhook, error) {
		return func(theirs *theirwebhook.Webhook, err error) {
			t.Helper()
			g.Expect(theirs, err).To(And(
				HaveField("Name", ours.Name), HaveField("Path", ours.Name),
				HaveField("NamespaceSelector", Equal(ours.NamespaceSelector)), HaveField("ObjectSelector", BeComparableTo(ours.ObjectSelector))))
			oursInShoot, theirsInShoot := ours.Target == webhook.Shoot, theirs.Target == theirwebhook.TargetShoot
			g.Expect(oursInShoot).To(Equal(theirsInShoot))
		}
	}
	marked := webhook.Labelled("provider.extensions.gardener.cloud/mutated-by-controlplane-webhook", "true")
	same(webhook.ForControlPlane("aws"))(controlplane.New(mgr, controlplane.Args{Kind: controlplane.KindShoot, Provider: "aws", ObjectSelector: marked}))
	same(webhook.ForSeedProvider("aws"))(controlplane.New(mgr, controlplane.Args{Kind: controlplane.KindSeed, Provider: "aws"}))
	same(webhook.ForCloudProvider("aws"))(cloudprovider.New(mgr, cloudprovider.Args{Provider: "aws"}))
	same(webhook.ForNetwork("aws", "calico"))(network.New(mgr, network.Args{CloudProvider: "aws", NetworkProvider: "calico"}))
	same(webhook.ForShoot())(shoot.New(mgr, shoot.Args{Mutator: idleMutator{}}))

	for _, classes := range [][]extensionsv1alpha1.ExtensionClass{nil, {"shoot"}, {"seed"}, {"garden"}, {"seed", "garden"}, {"shoot", "seed"}} {
		g.Expect(webhook.ExtensionNamespaces("acl", classes...)).To(Equal(theirwebhook.BuildExtensionTypeNamespaceSelector("acl", classes)))
	}
	g.Expect(webhook.GardenObjects("provider", "aws").MatchLabels).To(Equal(map[string]string{"provider.extensions.gardener.cloud/aws": "true"}))
}
