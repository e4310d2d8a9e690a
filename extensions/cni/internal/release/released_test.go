package release

import (
	"context"
	"os"
	"testing"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/yaml"
)

// oneSecret hands Helm a fixture in the place of a cluster.
type oneSecret struct {
	corev1client.SecretInterface
	secret *corev1.Secret
}

func (o oneSecret) Get(context.Context, string, metav1.GetOptions) (*corev1.Secret, error) {
	return o.secret, nil
}

// releasedRecord reads a fixture. Those stand for Helm's records in users' clusters, and must never change.
func releasedRecord(g Gomega, name string) (*corev1.Secret, *Revision) {
	text, err := os.ReadFile("testdata/" + name)
	g.Expect(err).NotTo(HaveOccurred())
	secret, revision := &corev1.Secret{}, &Revision{}
	g.Expect(yaml.UnmarshalStrict(text, secret)).To(Succeed())
	revision.Ours = secret.Labels[LabelManagedBy] == Manager // History reads that from the metadata.
	stored, err := driver.NewSecrets(boundedSecrets{oneSecret{secret: secret}}).Get(secret.Name)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(revision.fill(stored.(*releasev1.Release))).To(Succeed())
	return secret, revision
}

func namesOf(manifests []manifest) (names []string) {
	for _, obj := range decode(manifests) {
		names = append(names, obj.GetKind()+" "+obj.GetName())
	}
	return names
}

func TestOpensReleasedRecords(t *testing.T) {
	for name, r := range map[string]*Release{"record-v1-plain.yaml": {}, "record-v1-shoot.yaml": {InShoot: true}} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			secret, revision := releasedRecord(g, name)
			g.Expect(secret.Labels).To(HaveKeyWithValue(LabelManagedBy, Manager), "the release would be taken for a stranger's")
			g.Expect(revision.Number).To(Equal(1))
			g.Expect(revision.OwnerValues).To(Equal("# The owner's own.\nhooks: true\n"))
			g.Expect(revision.Values).To(And(HaveKeyWithValue("hooks", true), HaveKey("ipam")))
			g.Expect(namesOf(revision.objects)).To(ConsistOf(
				"ServiceAccount cilium", "ConfigMap cilium-config", "ClusterRole cilium", "DaemonSet cilium", "Deployment cilium-operator"))
			g.Expect(namesOf(revision.startedHooks)).To(ConsistOf("Job cilium-setup"))
			g.Expect(namesOf(revision.deleteHooks)).To(ConsistOf("Job cilium-cleanup"))
			g.Expect(r.UpToDate(revision, semver.MustParse("1.17.0"), revision.Values)).To(BeTrue(),
				"every cluster would be upgraded; if the description has changed for that purpose, expect false here")
		})
	}
}
