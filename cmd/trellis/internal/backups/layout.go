package backups

import (
	"regexp"
	"time"
)

const timeLayout = "20060102T150405.000Z"

// entry is the place of a backup in a bucket: CLUSTER/NAMESPACE/TIME.yaml below a prefix, with .age if it is encrypted.
// The cluster is the UID of its kube-system, so clusters that share a prefix never meet.
type entry struct {
	key, cluster, namespace string
	taken                   time.Time
}

var entryPattern = regexp.MustCompile(`(?:^|/)([0-9a-f-]{36})/([a-z0-9-]{1,63})/(\d{8}T\d{6}\.\d{3}Z)\.yaml(?:\.age)?$`)

func entryOf(key string) (entry, bool) {
	match := entryPattern.FindStringSubmatch(key)
	if match == nil {
		return entry{}, false
	}
	taken, err := time.Parse(timeLayout, match[3])
	return entry{key, match[1], match[2], taken}, err == nil
}

// suffixOf ends the name of a backup, in a folder as in a bucket.
func suffixOf(encrypted bool) string {
	if encrypted {
		return ".yaml.age"
	}
	return ".yaml"
}

// clusterFolder is the key up to the cluster.
func (e entry) clusterFolder() string {
	return e.key[:entryPattern.FindStringSubmatchIndex(e.key)[3]]
}
