package migration_test

import (
	"context"
	"slices"
	"testing"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/cloud"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/controller"
	"github.com/trellis-kit/trellis/pkg/migration"
)

func TestMigration(t *testing.T) {
	log.SetLogger(logr.Discard())
	specs.Run(t, "Migration")
}

const patience = 2 * time.Minute

// seed is a cluster whose extension serves Extensions and Widgets.
type seed struct {
	*testenv.Seed
	name string
}

var (
	a, b  *seed
	world = cloud.New()
	// patient options outlast a loaded machine, and hasty ones are for what is meant to stall.
	patient = migration.Options{Patience: patience}
	hasty   = migration.Options{Patience: 500 * time.Millisecond}
)

var needSeeds = specs.Once(func(ctx context.Context) {
	seeds := testenv.StartSeeds(ctx, 2, looseCRD("Widget"))
	a, b = &seed{seeds[0], "seed-a"}, &seed{seeds[1], "seed-b"}
	for _, s := range []*seed{a, b} {
		addWidgets(s.Client.Scheme())
		s.dropUnusedKinds(ctx)
		s.startExtension()
	}
})

// dropUnusedKinds spares each of the suite's several hundred runs the listing of them.
func (s *seed) dropUnusedKinds(ctx context.Context) {
	var crds apiextensionsv1.CustomResourceDefinitionList
	Expect(s.Client.List(ctx, &crds)).To(Succeed())
	used := []string{"Cluster", "Extension", "Widget", "DNSRecord", "Bastion", "BackupEntry", "BackupBucket", "Network"}
	unused := slices.DeleteFunc(crds.Items, func(crd apiextensionsv1.CustomResourceDefinition) bool {
		return slices.Contains(used, crd.Spec.Names.Kind)
	})
	for _, crd := range unused {
		Expect(s.Client.Delete(ctx, &crd)).To(Succeed())
	}
	for _, crd := range unused {
		Eventually(s.exists).WithArguments(ctx, &crd).Should(BeFalse())
	}
}

func (s *seed) startExtension() {
	mgr, err := manager.New(s.Config(), manager.Options{
		Scheme:     s.Client.Scheme(),
		Metrics:    server.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	Expect(err).NotTo(HaveOccurred())
	opts := controller.Options{Types: []string{servedType}, SeedName: s.name, Workers: 16}
	Expect(controller.Add(mgr, cloudActuator[*extensionsv1alpha1.Extension](), opts)).To(Succeed())
	Expect(controller.Add(mgr, cloudActuator[*Widget](), opts)).To(Succeed())
	Expect(controller.Add(mgr, cloudActuator[*extensionsv1alpha1.BackupEntry](), opts)).To(Succeed())
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(ctx) }()
	specs.Cleanup(func() {
		stop()
		Expect(<-stopped).To(Succeed())
	})
}

func (s *seed) cluster() migration.Cluster {
	return migration.Cluster{Name: s.name, Config: s.Config()}
}

func (s *seed) other() *seed {
	if s == a {
		return b
	}
	return a
}
