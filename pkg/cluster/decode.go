package cluster

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	goruntime "runtime"
	"sync"
	"weak"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trellis-kit/trellis/internal/fastjson"
)

// decodeOnce returns a function that decodes one of a Cluster's documents at its first call.
func decodeOnce[T any](clusterName, field string, part *runtime.RawExtension, decode func([]byte) (*T, error)) func() (*T, error) {
	return sync.OnceValues(func() (decoded *T, err error) {
		if part == nil || len(part.Raw) == 0 && part.Object == nil {
			return nil, nil
		}
		raw := part.Raw
		if len(raw) == 0 { // It was built in memory, as tests do.
			raw, err = json.Marshal(part.Object)
		}
		if err == nil {
			decoded, err = decode(raw)
		}
		if err != nil {
			return nil, fmt.Errorf("spec.%s of Cluster %q is malformed: %w", field, clusterName, err)
		}
		return decoded, nil
	})
}

// decode is lenient, because a newer Gardener writes fields that these types do not know.
func decode[T any](raw []byte) (decoded *T, err error) {
	err = fastjson.Unmarshal(raw, &decoded)
	return decoded, err
}

// profiles finds a decoded CloudProfile by the hash of its JSON, for as long as some Cluster holds it.
var profiles sync.Map

// decodeProfile lets a seed's hundreds of Clusters, and each new version of one, share the few CloudProfiles that
// they have between them. Callers only ever get copies.
func decodeProfile(raw []byte) (*gardencorev1beta1.CloudProfile, error) {
	hash := sha256.Sum256(raw)
	if known, ok := profiles.Load(hash); ok {
		if profile := known.(weak.Pointer[gardencorev1beta1.CloudProfile]).Value(); profile != nil {
			return profile, nil
		}
	}
	profile, err := decode[gardencorev1beta1.CloudProfile](raw)
	if err == nil && profile != nil {
		entry := weak.Make(profile)
		profiles.Store(hash, entry)
		goruntime.AddCleanup(profile, func(hash [sha256.Size]byte) { profiles.CompareAndDelete(hash, entry) }, hash)
	}
	return profile, err
}
