package worker

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// These digests are Gardener's, to the byte. Any other result replaces the nodes of every shoot.

// hash returns the five characters that end the names of a pool's classes. When it changes, the machines are updated.
func (p Pool) hash(shoot *gardencorev1beta1.Shoot, extra []string) string {
	parts := []string{*p.NodeAgentSecretName}
	if p.InPlace() {
		parts = append(parts, p.inPlaceHash(shoot))
	}
	return digest(append(parts, extra...))[:5]
}

// inPlaceHash covers what a running machine can take on. The name of the node agent's Secret covers the rest.
func (p Pool) inPlaceHash(shoot *gardencorev1beta1.Shoot) string {
	version, _ := semver.NewVersion(*p.KubernetesVersion) // It has been validated.
	parts := []string{fmt.Sprintf("%d.%d", version.Major(), version.Minor()), p.MachineImage.Version}
	if credentials := shoot.Status.Credentials; credentials != nil && credentials.Rotation != nil {
		if r := credentials.Rotation.CertificateAuthorities; r != nil {
			parts = p.appendRotation(parts, r.LastInitiationTime, r.PendingWorkersRollouts)
		}
		if r := credentials.Rotation.ServiceAccountKey; r != nil {
			parts = p.appendRotation(parts, r.LastInitiationTime, r.PendingWorkersRollouts)
		}
	}
	kubelet := ptr.Deref(p.KubeletConfig, gardencorev1beta1.KubeletConfig{})
	if r := kubelet.KubeReserved; r != nil {
		parts = append(parts, strings.Join([]string{r.CPU.String(), r.Memory.String(), r.PID.String(), r.EphemeralStorage.String()}, "-")) // Nil gives <nil>.
	}
	if e := kubelet.EvictionHard; e != nil {
		var limits []string
		for _, limit := range []*string{e.ImageFSAvailable, e.ImageFSInodesFree, e.MemoryAvailable, e.NodeFSAvailable, e.NodeFSInodesFree} {
			limits = append(limits, ptr.Deref(limit, ""))
		}
		parts = append(parts, strings.Join(limits, "-"))
	}
	if kubelet.CPUManagerPolicy != nil {
		parts = append(parts, *kubelet.CPUManagerPolicy)
	}
	return digest(parts)[:16]
}

// appendRotation adds the rotation that the pool has got to. Its text has the process's time zone, as Gardener's has.
func (p Pool) appendRotation(parts []string, began *metav1.Time, pending []gardencorev1beta1.PendingWorkersRollout) []string {
	if i := slices.IndexFunc(pending, func(r gardencorev1beta1.PendingWorkersRollout) bool { return r.Name == p.Name }); i >= 0 {
		began = pending[i].LastInitiationTime
	}
	if began == nil {
		return parts
	}
	return append(parts, began.String())
}

func digest(parts []string) string {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%x", sha256.Sum256([]byte(part)))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
