package parity_test

import (
	"errors"
	"fmt"
	"math/rand"
	"slices"
	"strings"
	"testing"

	"github.com/coreos/go-systemd/v22/unit"
	theirs "github.com/gardener/gardener/extensions/pkg/webhook"
	theircontrolplane "github.com/gardener/gardener/extensions/pkg/webhook/controlplane"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	vpav1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook/edit"
)

// editDice draws from few values, so that names meet, repeat and begin with one another.
type editDice struct{ *rand.Rand }

func newEditDice(seed int) editDice { return editDice{rand.New(rand.NewSource(int64(seed)))} }

func (d editDice) of(values ...string) string { return values[d.Intn(len(values))] }
func (d editDice) name() string               { return d.of("a", "ab", "b", "A", "a=") }
func (d editDice) flag() string               { return d.of("--a", "--ab", "--b", "-a") }
func (d editDice) value() string              { return d.of("x", "xy", "y", "X=true", "X=false") }

// args has no value twice in a list. Gardener would remove only the first, and so not be idempotent.
func (d editDice) args() (args []string) {
	for range d.Intn(6) {
		values := []string{"x", "xy", "y", "X=true"}
		d.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		list := d.flag() + "=" + strings.Join(values[:d.Intn(4)], ",")
		args = append(args, d.of(list, list, list, d.flag(), "$MORE"))
	}
	return args
}

// editArgs makes the same random edit with both libraries.
func (d editDice) editArgs(ours *[]string, want []string) []string {
	flag, value := d.flag(), d.value()
	switch d.Intn(4) {
	case 0:
		edit.Set(ours, flag+"="+value)
		return theirs.EnsureStringWithPrefix(want, flag+"=", value)
	case 1:
		edit.Remove(ours, flag+"=")
		return theirs.EnsureNoStringWithPrefix(want, flag+"=")
	case 2:
		edit.Include(ours, flag, value)
		return theirs.EnsureStringWithPrefixContains(want, flag+"=", value, ",")
	default:
		edit.Exclude(ours, flag, value)
		return theirs.EnsureNoStringWithPrefixContains(want, flag+"=", value, ",")
	}
}

func TestEditFlags(t *testing.T) {
	for seed := range 2000 {
		d := newEditDice(seed)
		want := d.args()
		got := slices.Clone(want)
		for range 5 {
			want = d.editArgs(&got, want)
			NewWithT(t).Expect(got).To(Equal(want), "seed %d", seed)
		}
	}
}

func TestEditUnits(t *testing.T) {
	for seed := range 2000 {
		d := newEditDice(seed)
		text := []byte("/bin/kubelet")
		for _, arg := range d.args() {
			text = append(text, d.of(" ", "  ", "\t", " \\\n", "\\\n    ")+arg...)
		}
		line := string(text)
		got := []*unit.UnitOption{unit.NewUnitOption("Service", "ExecStart", line)}
		want := []*unit.UnitOption{unit.NewUnitOption("Service", "ExecStart", line)}
		for range 5 {
			edit.Command(got, func(words *[]string) {
				want[0].Value = theirs.SerializeCommandLine(d.editArgs(words, theirs.DeserializeCommandLine(want[0].Value)), 1, " \\\n    ")
			})
			section, name, value := d.of("Unit", "Service"), d.of("After", "ExecStartPre"), d.of("a", "b c")
			NewWithT(t).Expect(edit.FindOption(got, section, name)).To(Equal(theirs.UnitOptionWithSectionAndName(want, section, name)), "seed %d", seed)
			edit.AddOption(&got, section, name, value)
			want = theirs.EnsureUnitOption(want, unit.NewUnitOption(section, name, value))
			NewWithT(t).Expect(got).To(Equal(want), "seed %d", seed)
		}
	}
}

// compareListEdits takes Gardener's functions for one type of item. It has no remove for some.
func compareListEdits[T edit.Item](t *testing.T, set func([]T, T) []T, remove func([]T, string) []T, item func(name, mark string) T) {
	for seed := range 500 {
		d := newEditDice(seed)
		var got, want []T
		for i := range d.Intn(6) {
			want = append(want, item(d.name(), fmt.Sprint("old", i)))
		}
		got = slices.Clone(want)
		for i := range 5 {
			if name := d.name(); remove != nil && d.Intn(3) == 0 {
				edit.Remove(&got, name)
				want = remove(want, name)
			} else {
				edit.Set(&got, item(name, fmt.Sprint(i)))
				want = set(want, item(name, fmt.Sprint(i)))
			}
			NewWithT(t).Expect(got).To(Equal(want), "seed %d", seed)
		}
	}
}

func TestEditLists(t *testing.T) {
	compareListEdits(t, theirs.EnsureEnvVarWithName, theirs.EnsureNoEnvVarWithName,
		func(name, mark string) corev1.EnvVar { return corev1.EnvVar{Name: name, Value: mark} })
	compareListEdits(t, theirs.EnsureContainerWithName, theirs.EnsureNoContainerWithName,
		func(name, mark string) corev1.Container { return corev1.Container{Name: name, Image: mark} })
	compareListEdits(t, theirs.EnsureVolumeMountWithName, theirs.EnsureNoVolumeMountWithName,
		func(name, mark string) corev1.VolumeMount { return corev1.VolumeMount{Name: name, MountPath: mark} })
	compareListEdits(t, theirs.EnsureVolumeWithName, theirs.EnsureNoVolumeWithName, func(name, mark string) corev1.Volume {
		return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: mark}}}
	})
	compareListEdits(t, theirs.EnsurePVCWithName, theirs.EnsureNoPVCWithName, func(name, mark string) corev1.PersistentVolumeClaim {
		return corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: mark}}
	})
	compareListEdits(t, theirs.EnsureFileWithPath, nil,
		func(name, mark string) extensionsv1alpha1.File {
			return extensionsv1alpha1.File{Path: name, HostName: &mark}
		})
	compareListEdits(t, theirs.EnsureUnitWithName, nil,
		func(name, mark string) extensionsv1alpha1.Unit {
			return extensionsv1alpha1.Unit{Name: name, Content: &mark}
		})
	compareListEdits(t, theirs.EnsureVPAContainerResourcePolicyWithName, nil, func(name, mark string) vpav1.ContainerResourcePolicy {
		return vpav1.ContainerResourcePolicy{ContainerName: name, Mode: new(vpav1.ContainerScalingMode(mark))}
	})

	d := newEditDice(0)
	var got, want []extensionsv1alpha1.Unit
	for range 50 {
		item := extensionsv1alpha1.Unit{Name: d.name(), Content: new(d.value())}
		edit.Add(&got, item)
		theirs.AppendUniqueUnit(&want, item)
		NewWithT(t).Expect(got).To(Equal(want))
	}
}

func TestEditChecksums(t *testing.T) {
	for seed := range 30 {
		d, meta := newEditDice(seed), metav1.ObjectMeta{Namespace: "n", Name: "x"}
		secret := &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{}}
		configMap := &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{}, BinaryData: map[string][]byte{"z": {1}}}
		for range d.Intn(4) {
			secret.Data[d.name()], configMap.Data[d.name()] = []byte(d.value()), d.of("", "<a>&", "ü\n")
		}
		c := fake.NewClientBuilder().WithObjects(secret, configMap).Build()
		ctx := actuator.WithScope(t.Context(), actuator.Scope{Client: c})
		var got, want corev1.PodTemplateSpec
		NewWithT(t).Expect(errors.Join(
			edit.SecretChecksum(ctx, &got, "n", "x"), theircontrolplane.EnsureSecretChecksumAnnotation(ctx, &want, c, "n", "x"),
			edit.ConfigMapChecksum(ctx, &got, "n", "x"), theircontrolplane.EnsureConfigMapChecksumAnnotation(ctx, &want, c, "n", "x"),
		)).To(Succeed())
		NewWithT(t).Expect(got).To(Equal(want), "seed %d", seed)
	}
}
