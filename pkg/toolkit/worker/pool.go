package worker

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/trellis-kit/trellis/pkg/cluster"
)

// Pool is one of a Worker's pools, with what surrounds it. None of it may be changed.
type Pool struct {
	extensionsv1alpha1.WorkerPool
	Worker *extensionsv1alpha1.Worker
	// Cluster is nil outside a shoot's namespace.
	Cluster *cluster.Cluster
}

// InPlace reports whether the pool's machines are updated where they run. Its [Provider.Hash] should then name only
// what a running machine can take on, which is nothing for most providers.
func (p Pool) InPlace() bool {
	strategy := ptr.Deref(p.UpdateStrategy, "")
	return strategy == gardencorev1beta1.AutoInPlaceUpdate || strategy == gardencorev1beta1.ManualInPlaceUpdate
}

func (p Pool) architecture() string { return ptr.Deref(p.Architecture, constants.ArchitectureAMD64) }

func (p Pool) zones() []string {
	if len(p.Zones) == 0 {
		return []string{p.Worker.Spec.Region}
	}
	return p.Zones
}

// share returns one zone's part of a total. The remainder goes to the first zones, so 5 over 3 zones is 2, 2 and 1.
func share(total int32, zone, zones int) int32 {
	return int32((int(total) + zones - 1 - zone) / zones)
}

// shareOfPace returns one zone's part of maxSurge or maxUnavailable. A number is divided like any total. A percentage
// is raised for a zone that has more than an even part of the pool's machines, and lowered for one that has less.
func shareOfPace(pace intstr.IntOrString, total int32, zone, zones int) intstr.IntOrString {
	if pace.Type == intstr.Int {
		return intstr.FromInt32(share(pace.IntVal, zone, zones))
	}
	percent, _ := percentOf(pace)
	if int(total)%zones != 0 {
		// Exact arithmetic would now and then round to one less than Gardener does.
		weight := 100 / (float64(total) / float64(zones)) * float64(share(total, zone, zones))
		percent = int(math.Ceil(weight * float64(percent) / 100))
	}
	return intstr.FromString(strconv.Itoa(percent) + "%")
}

func percentOf(pace intstr.IntOrString) (int, bool) {
	digits, isPercent := strings.CutSuffix(pace.StrVal, "%")
	percent, err := strconv.ParseUint(digits, 10, 16)
	return int(percent), isPercent && err == nil
}

// validatePools checks what the arithmetic and the names rely on. Gardener's admission checks the same, but a plain
// cluster has none.
func validatePools(pools []extensionsv1alpha1.WorkerPool) error {
	var errs field.ErrorList
	for i, pool := range pools {
		path := field.NewPath("spec", "pools").Index(i)
		if slices.ContainsFunc(pools[:i], func(earlier extensionsv1alpha1.WorkerPool) bool { return earlier.Name == pool.Name }) {
			errs = append(errs, field.Duplicate(path.Child("name"), pool.Name))
		}
		errs = append(errs, Pool{WorkerPool: pool}.validate(path)...)
	}
	if len(errs) > 0 {
		return misconfigured(errs[:min(len(errs), 10)].ToAggregate())
	}
	return nil
}

func (p Pool) validate(path *field.Path) (errs field.ErrorList) {
	if faults := validation.IsDNS1123Label(p.Name); len(faults) > 0 {
		errs = append(errs, field.Invalid(path.Child("name"), p.Name, faults[0]))
	}
	if p.Minimum < 0 || p.Minimum > p.Maximum {
		errs = append(errs, field.Invalid(path.Child("minimum"), p.Minimum, fmt.Sprintf("must be from 0 to the maximum, which is %d", p.Maximum)))
	}
	errs = append(errs, validatePace(p.MaxSurge, path.Child("maxSurge"))...)
	errs = append(errs, validatePace(p.MaxUnavailable, path.Child("maxUnavailable"))...)
	if p.NodeAgentSecretName == nil {
		errs = append(errs, field.Required(path.Child("nodeAgentSecretName"), "the pool's hash is made from it; set any name, and change it to replace the machines"))
	}
	if p.UserDataSecretRef.Name == "" {
		errs = append(errs, field.Required(path.Child("userDataSecretRef", "name"), "name the Secret with the machines' user data"))
	}
	if strategy := ptr.Deref(p.UpdateStrategy, ""); strategy != "" && strategy != gardencorev1beta1.AutoRollingUpdate && !p.InPlace() {
		errs = append(errs, field.NotSupported(path.Child("updateStrategy"), strategy,
			[]gardencorev1beta1.MachineUpdateStrategy{gardencorev1beta1.AutoRollingUpdate, gardencorev1beta1.AutoInPlaceUpdate, gardencorev1beta1.ManualInPlaceUpdate}))
	}
	if _, err := semver.NewVersion(ptr.Deref(p.KubernetesVersion, "")); err != nil && p.InPlace() {
		errs = append(errs, field.Invalid(path.Child("kubernetesVersion"), ptr.Deref(p.KubernetesVersion, ""), "an in-place pool needs a version, such as 1.35.2"))
	}
	return errs
}

func validatePace(pace intstr.IntOrString, path *field.Path) field.ErrorList {
	if _, isPercent := percentOf(pace); pace.Type == intstr.String && !isPercent || pace.IntVal < 0 {
		return field.ErrorList{field.Invalid(path, pace.String(), "must be a number of machines without quotes, or a percentage such as 25%")}
	}
	return nil
}

var diskSize = regexp.MustCompile(`^(\d{1,6})(Gi|Ti)$`)

// DiskSize returns the size of a pool's volume, such as 50Gi, in gibibytes.
func DiskSize(size string) (int, error) {
	match := diskSize.FindStringSubmatch(strings.TrimSpace(size))
	if match == nil {
		return 0, misconfigured(fmt.Errorf("the volume size %q is not a whole number of Gi or Ti; write it like 50Gi", size))
	}
	number, _ := strconv.Atoi(match[1]) // It has six digits at most.
	if match[2] == "Ti" {
		number *= 1024
	}
	return number, nil
}
