package parity_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	monitoringutils "github.com/gardener/gardener/pkg/component/observability/monitoring/utils"
	"github.com/gardener/gardener/pkg/utils"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	gardenervalidation "github.com/gardener/gardener/pkg/utils/validation"
	"github.com/gardener/gardener/pkg/utils/validation/cidr"
	"github.com/gardener/gardener/pkg/utils/validation/features"
	"github.com/gardener/gardener/pkg/utils/validation/kubernetesversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trellis-kit/trellis/pkg/cluster"
	"github.com/trellis-kit/trellis/pkg/toolkit/checksum"
	"github.com/trellis-kit/trellis/pkg/toolkit/cloudprofile"
	"github.com/trellis-kit/trellis/pkg/toolkit/kube"
	"github.com/trellis-kit/trellis/pkg/toolkit/validate"
)

// trial is one seeded comparison of a small helper with Gardener's.
type trial struct {
	*rand.Rand
	t *testing.T
}

func trials(t *testing.T, compare func(trial)) {
	for seed := range uint64(3000) {
		if compare(trial{rand.New(rand.NewPCG(seed, 0)), t}); t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

func (r trial) agree(what string, ours, theirs any) {
	r.t.Helper()
	if !reflect.DeepEqual(ours, theirs) {
		r.t.Errorf("%s: ours is %v, and Gardener's is %v", what, ours, theirs)
	}
}

func (r trial) coin() bool { return r.IntN(2) == 0 }

// some returns some of the values, in any order.
func (r trial) some(values ...string) (picked []string) {
	for _, i := range r.Perm(len(values))[:r.IntN(len(values)+1)] {
		picked = append(picked, values[i])
	}
	return picked
}

func TestChecksums(t *testing.T) {
	trials(t, func(r trial) {
		text, binary := map[string]string{}, map[string][]byte{}
		for _, key := range r.some("a", "B", "ca.crt", "ä", "a-b") {
			text[key] = strings.Join(r.some("<", "&", "\n", "\xff", "é", "\u2028", "x"), "")
			binary[key] = []byte(text[key])
		}
		if len(text) == 0 && r.coin() {
			text, binary = nil, nil
		}
		r.agree("text", checksum.Of(text), utils.ComputeChecksum(text))
		r.agree("bytes", checksum.Of(binary), utils.ComputeChecksum(binary))
		r.agree("values of text", checksum.OfValues(text), utils.ComputeConfigMapChecksum(text))
		r.agree("values of bytes", checksum.OfValues(binary), utils.ComputeSecretChecksum(binary))
	})
}

func TestClusterFacts(t *testing.T) {
	trials(t, func(r trial) {
		shoot := &gardencorev1beta1.Shoot{}
		shoot.Status.IsHibernated = r.coin()
		for _, change := range []func(){
			func() { shoot.Spec.Hibernation = &gardencorev1beta1.Hibernation{Enabled: new(r.coin())} },
			func() { shoot.DeletionTimestamp = new(metav1.Unix(1, 0)) },
			func() { shoot.Spec.Provider.Workers = []gardencorev1beta1.Worker{{Name: "a"}} },
			func() {
				shoot.Spec.Kubernetes.VerticalPodAutoscaler = &gardencorev1beta1.VerticalPodAutoscaler{Enabled: r.coin()}
			},
			func() { shoot.Spec.Networking = &gardencorev1beta1.Networking{Pods: new("a")} },
			func() { shoot.Spec.Networking = &gardencorev1beta1.Networking{Pods: new("b"), Services: new("c")} },
			func() {
				shoot.Status.Networking = &gardencorev1beta1.NetworkingStatus{Pods: r.some("a", "b", "b"), Services: r.some("c", "d")}
			},
		} {
			if r.coin() {
				change()
			}
		}
		resource := &extensionsv1alpha1.Cluster{}
		resource.Spec.Shoot.Raw, _ = json.Marshal(shoot)
		ours, theirs, scaledDown := cluster.New(resource), &extensionscontroller.Cluster{Shoot: shoot}, r.coin()
		r.agree("replicas", int(ours.Replicas(2)), extensionscontroller.GetReplicas(theirs, 2))
		r.agree("control plane", int(ours.ControlPlaneReplicas(2, scaledDown)), extensionscontroller.GetControlPlaneReplicas(theirs, scaledDown, 2))
		r.agree("changing", ours.HibernatingOrWaking(), extensionscontroller.IsHibernatingOrWakingUp(theirs))
		r.agree("pods", ours.PodNetworks(), extensionscontroller.GetPodNetwork(theirs))
		r.agree("services", ours.ServiceNetworks(), extensionscontroller.GetServiceNetwork(theirs))
		r.agree("workerless", ours.Workerless(), v1beta1helper.IsWorkerless(shoot))
		r.agree("VPA", ours.VPAEnabled(), v1beta1helper.ShootWantsVerticalPodAutoscaler(shoot))
	})
}

func TestConventions(t *testing.T) {
	r := trial{t: t}
	r.agree("cipher suites", kube.TLSCipherSuites(), kubernetesutils.TLSCipherSuites)
	r.agree("monitoring", kube.PrometheusMeta("shoot", "a", "b"), monitoringutils.ConfigObjectMeta("a", "b", "shoot"))
}

func (r trial) cidr() string {
	prefix := netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(r.IntN(4)), byte(r.IntN(2))}), 13+r.IntN(12))
	switch r.IntN(10) {
	case 0:
		return prefix.String()
	case 1:
		return []string{"", "10.0.0.0", "10.0.0.0/33", "010.0.0.0/8", "0.0.0.0/0", "::/0", "FD00::/8"}[r.IntN(7)]
	case 2, 3:
		prefix = netip.PrefixFrom(netip.AddrFrom16([16]byte{0xfd, byte(r.IntN(4))}), 13+r.IntN(5))
	}
	return prefix.Masked().String()
}

func TestCIDRs(t *testing.T) {
	refused := func(errs field.ErrorList) (fields []string) {
		for _, err := range errs {
			fields = append(fields, err.Field)
		}
		return slices.Compact(fields)
	}
	trials(t, func(r trial) {
		var ours []validate.CIDR
		var theirs []cidr.CIDR
		for i := range 2 + r.IntN(4) {
			c := validate.CIDR{Path: field.NewPath("n").Index(i), Value: r.cidr()}
			ours, theirs = append(ours, c), append(theirs, cidr.NewCIDR(c.Value, c.Path))
			r.agree(c.Value, refused(c.Validate()), refused(append(theirs[i].ValidateParse(), cidr.ValidateCIDRIsCanonical(c.Path, c.Value)...)))
		}
		r.agree(fmt.Sprint("contains ", ours), refused(ours[0].Contains(ours[1:]...)), refused(theirs[0].ValidateSubset(theirs[1:]...)))
		r.agree(fmt.Sprint("excludes ", ours), refused(ours[0].Excludes(ours[1:]...)), refused(theirs[0].ValidateNotOverlap(theirs[1:]...)))
		r.agree(fmt.Sprint("disjoint ", ours), len(validate.Disjoint(ours...)) == 0, len(cidr.ValidateCIDROverlap(theirs, false)) == 0)
	})
}

func TestAppendOnly(t *testing.T) {
	trials(t, func(r trial) {
		updated, old := r.some("a", "b", "c"), r.some("a", "b")
		refused := gardenervalidation.ShouldEnforceImmutability(updated, old) && !slices.Equal(updated, old)
		r.agree(fmt.Sprint(updated, old), len(validate.AppendOnly(updated, old, nil)) > 0, refused)
	})
}

// For these gates Gardener's table differs from Kubernetes' own list, which ours follows.
var disputedGates = []string{
	"ComponentSLIs", "ContextualLogging", "LoggingAlphaOptions", "LoggingBetaOptions",
	"SELinuxMountReadWriteOncePod", "StatefulSetSemanticRevisionComparison", "TopologyManagerPolicyOptions",
}

func TestFeatureGates(t *testing.T) {
	table, err := os.ReadFile("../../../pkg/toolkit/validate/featuregates.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range append(strings.Split(strings.TrimSpace(string(table)), "\n")[1:], "- AllAlpha", "- Unknown") {
		name := strings.Fields(row)[1]
		for _, version := range kubernetesversion.SupportedVersions {
			for _, value := range []bool{false, true} {
				gates := map[string]bool{name: value}
				ours, theirs := validate.FeatureGates(gates, version+".0", nil), features.ValidateFeatureGates(gates, version+".0", nil)
				if len(ours) != len(theirs) && !slices.Contains(disputedGates, name) {
					t.Errorf("%v in %s: ours gives %v, and Gardener's %v", gates, version, ours, theirs)
				}
			}
		}
	}
}

type imageFlavor struct {
	ID           int
	Capabilities gardencorev1beta1.Capabilities
}

func (f imageFlavor) GetCapabilities() gardencorev1beta1.Capabilities { return f.Capabilities }

func (r trial) capabilities() gardencorev1beta1.Capabilities {
	capabilities := gardencorev1beta1.Capabilities{}
	for _, name := range r.some("architecture", "boot", "disk") {
		capabilities[name] = r.some("a", "b", "c")
	}
	return capabilities
}

func TestCapabilities(t *testing.T) {
	trials(t, func(r trial) {
		var defined cloudprofile.Definitions
		for _, name := range r.some("architecture", "boot", "disk") {
			defined = append(defined, gardencorev1beta1.CapabilityDefinition{Name: name, Values: append(r.some("a", "b"), "c")})
		}
		a, b := r.capabilities(), r.capabilities()
		r.agree("errors", len(defined.Validate(a, nil)), len(gardenerutils.ValidateCapabilities(a, defined, nil)))
		r.agree("compatible", defined.Compatible(a, b), v1beta1helper.AreCapabilitiesCompatible(a, b, defined))
		r.agree("equal", defined.Equal(a, b), v1beta1helper.AreCapabilitiesEqual(
			gardencorev1beta1.GetCapabilitiesWithAppliedDefaults(a, defined), gardencorev1beta1.GetCapabilitiesWithAppliedDefaults(b, defined)))
		var flavors []imageFlavor
		for id := range r.IntN(6) {
			flavors = append(flavors, imageFlavor{id + 1, r.capabilities()})
		}
		ours, ourErr := cloudprofile.BestFlavor(defined, flavors, a)
		theirs, theirErr := worker.FindBestImageFlavor(flavors, a, defined)
		r.agree("best flavor", []any{ours.ID, ourErr == nil}, []any{theirs.ID, theirErr == nil})
	})
}
