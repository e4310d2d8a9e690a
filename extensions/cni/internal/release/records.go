package release

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/trellis-kit/trellis/internal/netguard"
)

// maxUnpacked bounds the records of one read. One of Cilium's takes under 2 MiB.
const maxUnpacked = 64 << 20

// boundedSecrets keeps Helm from unpacking gigabytes out of records that the cluster's owner can write.
type boundedSecrets struct{ corev1client.SecretInterface }

func (b boundedSecrets) Get(ctx context.Context, name string, opts metav1.GetOptions) (*corev1.Secret, error) {
	secret, err := b.SecretInterface.Get(ctx, name, opts)
	if err != nil {
		return nil, err
	}
	return secret, checkRecords(*secret)
}

func (b boundedSecrets) List(ctx context.Context, opts metav1.ListOptions) (*corev1.SecretList, error) {
	list, err := b.SecretInterface.List(ctx, opts)
	if err != nil {
		return nil, err
	}
	return list, checkRecords(list.Items...)
}

func checkRecords(records ...corev1.Secret) error {
	if err := checkUnpackedSize(records); err != nil {
		return err
	}
	for _, record := range records {
		if err := checkManifests(manifestsIn(record)...); err != nil {
			return fmt.Errorf("the manifest in a record of the release cannot be read: %w; delete the Secret %s", err, record.Name)
		}
	}
	return nil
}

// manifestsIn returns the YAML that a record holds as text.
func manifestsIn(record corev1.Secret) []string {
	var stored struct {
		Manifest string
		Hooks    []struct{ Manifest string }
	}
	_ = json.NewDecoder(unpack(record)).Decode(&stored) // Helm will say what is wrong.
	texts := []string{stored.Manifest}
	for _, hook := range stored.Hooks {
		texts = append(texts, hook.Manifest)
	}
	return texts
}

func checkUnpackedSize(records []corev1.Secret) error {
	room, values := int64(maxUnpacked), 0
	for _, record := range records {
		var meter netguard.JSONMeter
		size, err := io.CopyN(&meter, unpack(record), room+1)
		switch room, values = room-size, values+meter.Values(); {
		case room < 0:
			return fmt.Errorf("the release's records unpack to more than %d MiB; delete the Secret %s", maxUnpacked>>20, record.Name)
		case values > netguard.MaxValues:
			return fmt.Errorf("the release's records have more values than the limit of %d; delete the Secret %s", netguard.MaxValues, record.Name)
		case errors.Is(err, netguard.ErrEntries): // Of any other fault, Helm will say what is wrong.
			return fmt.Errorf("a record of the release has %w; delete the Secret %s", err, record.Name)
		}
	}
	return nil
}

// unpack returns the JSON of a record. Helm reads it with or without gzip.
func unpack(record corev1.Secret) io.Reader {
	packed, _ := base64.StdEncoding.AppendDecode(nil, record.Data["release"])
	if unpacked, err := gzip.NewReader(bytes.NewReader(packed)); err == nil {
		return unpacked
	}
	return bytes.NewReader(packed)
}
