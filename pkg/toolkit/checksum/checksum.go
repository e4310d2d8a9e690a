// Package checksum computes the digests that Gardener puts into names and pod annotations. They must never change:
// another digest renames a Secret or restarts a pod.
package checksum

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
)

// Of returns the digest of a Secret's or ConfigMap's data, keys included, as a checksum/secret-NAME annotation has it.
// It is the SHA-256 of the data as JSON.
func Of[V string | []byte](data map[string]V) string {
	encoded, _ := json.Marshal(data) // Such a map always encodes.
	return hexSum(encoded)
}

// OfValues returns the digest whose first eight characters end the name of an immutable Secret or ConfigMap.
// It covers the values in the order of their keys, and not the keys.
func OfValues[V string | []byte](data map[string]V) string {
	var sums []byte
	for _, key := range slices.Sorted(maps.Keys(data)) {
		sums = append(sums, hexSum([]byte(data[key]))...)
	}
	return hexSum(sums)
}

func hexSum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
