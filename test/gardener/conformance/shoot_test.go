package conformance

import (
	"context"
	"encoding/json"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/extensions"
	"github.com/gardener/gardener/pkg/utils/gardener/shootstate"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// shoot is a Shoot as one seed's gardenlet sees it. Its name is also that of its namespace, of its Cluster and
// of its one extension object.
type shoot struct {
	*gardencorev1beta1.Shoot
	seed *testenv.Seed
	// threshold is how long gardenlet waits on despite a lastError.
	threshold time.Duration
}

// newShoot returns a shoot with its namespace and Cluster on the source seed.
func newShoot(ctx context.Context) shoot {
	GinkgoHelper()
	s := newShootWithoutCluster(ctx)
	s.sync(ctx)
	return s
}

func newShootWithoutCluster(ctx context.Context) shoot {
	GinkgoHelper()
	name := metav1.ObjectMeta{Namespace: "garden-dev", Name: "shoot--dev--" + rand.String(8)}
	s := shoot{Shoot: &gardencorev1beta1.Shoot{ObjectMeta: name}, seed: source, threshold: timeout}
	s.createNamespace(ctx)
	return s
}

// on returns the same shoot on another seed.
func (s shoot) on(ctx context.Context, seed *testenv.Seed) shoot {
	GinkgoHelper()
	s.seed = seed
	s.createNamespace(ctx)
	s.sync(ctx)
	return s
}

// impatient returns a shoot whose waits end at the first lastError.
func (s shoot) impatient() shoot {
	s.threshold = 0
	return s
}

func (s shoot) createNamespace(ctx context.Context) {
	GinkgoHelper()
	meta := metav1.ObjectMeta{Name: s.Name, Labels: map[string]string{constants.GardenRole: constants.GardenRoleShoot}}
	Expect(s.seed.Client.Create(ctx, &corev1.Namespace{ObjectMeta: meta})).To(Succeed())
}

// sync writes the Cluster.
func (s shoot) sync(ctx context.Context) {
	GinkgoHelper()
	profile := &gardencorev1beta1.CloudProfile{ObjectMeta: metav1.ObjectMeta{Name: "the-profile"}}
	seed := &gardencorev1beta1.Seed{ObjectMeta: metav1.ObjectMeta{Name: "the-seed"}}
	Expect(extensions.SyncClusterResourceToSeed(ctx, s.seed.Client, s.Name, s.Shoot, profile, seed)).To(Succeed())
}

func (s shoot) setState(ctx context.Context, state gardencorev1beta1.LastOperationState) {
	GinkgoHelper()
	s.Status.LastOperation = &gardencorev1beta1.LastOperation{Type: gardencorev1beta1.LastOperationTypeReconcile, State: state}
	s.sync(ctx)
}

func (s shoot) markForForceDeletion(ctx context.Context) {
	GinkgoHelper()
	s.DeletionTimestamp = new(metav1.Now())
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, constants.AnnotationConfirmationForceDeletion, "true")
	s.sync(ctx)
}

// saveState has Gardener collect the ShootState from the seed. Only the garden, which stores it, is a fake.
func (s shoot) saveState(ctx context.Context) *gardencorev1beta1.ShootState {
	GinkgoHelper()
	garden := fake.NewClientBuilder().WithScheme(kubernetes.GardenScheme).Build()
	Expect(shootstate.Deploy(ctx, clock.RealClock{}, garden, s.seed.Client, s.Shoot, s.Name, true)).To(Succeed())
	state := &gardencorev1beta1.ShootState{}
	Expect(garden.Get(ctx, client.ObjectKeyFromObject(s.Shoot), state)).To(Succeed())
	return state
}

// restoreSecrets makes the persisted Secrets again, as gardenlet does before it asks for any restore.
func (s shoot) restoreSecrets(ctx context.Context, state *gardencorev1beta1.ShootState) {
	GinkgoHelper()
	for _, saved := range state.Spec.Gardener {
		if saved.Type == constants.DataTypeSecret {
			var content shootstate.SecretState
			Expect(json.Unmarshal(saved.Data.Raw, &content)).To(Succeed())
			meta := metav1.ObjectMeta{Namespace: s.Name, Name: saved.Name, Labels: saved.Labels}
			Expect(s.seed.Client.Create(ctx, &corev1.Secret{ObjectMeta: meta, Type: content.Type, Data: content.Data, Immutable: content.Immutable})).To(Succeed())
		}
	}
}
