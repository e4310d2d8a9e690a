package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/actuatortest"
	"github.com/trellis-kit/trellis/pkg/operation"
)

func TestHello(t *testing.T) { specs.Run(t, "Hello") }

func cardsIn(site string) (actuatortest.World, error) {
	files, err := filepath.Glob(filepath.Join(site, "*"))
	cards := actuatortest.World{}
	for _, file := range files {
		card, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		cards[file] = string(card)
	}
	return cards, err
}

var _ = Describe("The greeter", func() {
	var (
		site   string
		sample extension
	)
	BeforeEach(func() {
		site, sample = GinkgoT().TempDir(), nil
		manifest, err := os.ReadFile("card.yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(yaml.UnmarshalStrict(manifest, &sample)).To(Succeed())
	})

	It("keeps a card's address when the object moves", func() {
		h := actuatortest.New(GinkgoT(), &greeter{site: site}, actuatortest.Options{})

		Expect(h.Apply(sample)).To(actuatortest.BeReady())
		published, err := actuator.ProviderStatus[status](h.Object())
		Expect(err).NotTo(HaveOccurred())

		Expect(h.Migrate().Restore(h.Object())).To(actuatortest.BeReady())
		Expect(cardsIn(site)).To(Equal(actuatortest.World{published.File: "<h1>Hello, gardeners!</h1>\n"}))
	})

	It("reports a card that has gone, and publishes it again on request", func() {
		h := actuatortest.New(GinkgoT(), &greeter{site: site}, actuatortest.Options{}).Apply(sample)
		Expect(h).To(actuatortest.HaveCondition(conditionPublished, gardencorev1beta1.ConditionTrue))

		Expect(os.RemoveAll(site)).To(Succeed())
		Expect(h.Advance(time.Minute)).To(actuatortest.HaveCondition(conditionPublished, gardencorev1beta1.ConditionFalse))
		Expect(h.Request(operation.Reconcile)).To(actuatortest.HaveCondition(conditionPublished, gardencorev1beta1.ConditionTrue))
	})

	It("escapes the name, and refuses a config that it does not know", func() {
		sample.Spec.ProviderConfig.Raw = []byte(`{"to": "<b>"}`)
		h := actuatortest.New(GinkgoT(), &greeter{site: site}, actuatortest.Options{}).Apply(sample)
		Expect(cardsIn(site)).To(ConsistOf(ContainSubstring("&lt;b&gt;")))

		sample.Spec.ProviderConfig.Raw = []byte(`{"too": "all"}`)
		Expect(h.Apply(sample)).To(actuatortest.HaveError(`unknown field "too"`, gardencorev1beta1.ErrorConfigurationProblem))
	})

	DescribeTable("refuses state", func(s state) {
		Expect(actuator.SetState(sample, s)).To(Succeed())
		h := actuatortest.New(GinkgoT(), &greeter{site: filepath.Join(site, "cards")}, actuatortest.Options{})
		Expect(h.Restore(sample)).To(actuatortest.HaveError("not written by this version"))
		Expect(cardsIn(site)).To(BeEmpty())
	},
		Entry("of a later version", state{Version: 2, ID: "AAAA"}),
		Entry("that names another folder", state{Version: 1, ID: "../index"}),
	)

	It("conforms, and survives faults", func() {
		suite := actuatortest.Suite[extension]{
			NewActuator: func(context.Context, client.Client) actuator.Actuator[extension] { return &greeter{site: site} },
			Object:      sample,
			Change:      func(obj extension) { obj.Spec.ProviderConfig.Raw = []byte(`{"to": "everyone"}`) },
			Observe:     func(context.Context, client.Client) (actuatortest.World, error) { return cardsIn(site) },
			MaxFaults:   30,
		}
		actuatortest.Conformance(GinkgoT(), suite)
		actuatortest.Sweep(GinkgoT(), suite)
	})
})
