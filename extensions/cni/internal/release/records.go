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
	"github.com/trellis-kit/trellis/internal/yamlfile"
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
		if err := checkManifestsIn(record); err != nil {
			return fmt.Errorf("the manifest in a record of the release cannot be read: %w; delete the Secret %s", err, record.Name)
		}
	}
	return nil
}

// checkManifestsIn is for the YAML that a record holds as text.
func checkManifestsIn(record corev1.Secret) error {
	var stored struct {
		Manifest string
		Hooks    []*struct{ Manifest string }
	}
	_ = json.NewDecoder(unpack(record)).Decode(&stored) // Helm will say what is wrong.
	texts := []string{stored.Manifest}
	for _, hook := range stored.Hooks {
		if hook == nil {
			return errors.New("it has an empty hook")
		}
		texts = append(texts, hook.Manifest)
	}
	return yamlfile.CheckManifests(manifestLimits, texts...)
}

// checkUnpackedSize names the record that has most of a sum, and not the one that tips it, which may be the deployed one.
func checkUnpackedSize(records []corev1.Secret) error {
	var sizes, values sum
	for _, record := range records {
		var meter netguard.JSONMeter
		size, err := io.CopyN(&meter, unpack(record), int64(maxUnpacked-sizes.total+1))
		sizes.add(record.Name, int(size))
		values.add(record.Name, meter.Values())
		switch {
		case sizes.total > maxUnpacked:
			return fmt.Errorf("the release's records unpack to more than %d MiB; delete the Secret %s", maxUnpacked>>20, sizes.largest)
		case values.total > netguard.MaxValues:
			return fmt.Errorf("the release's records have more values than the limit of %d; delete the Secret %s", netguard.MaxValues, values.largest)
		case errors.Is(err, netguard.ErrEntries): // Of any other fault, Helm will say what is wrong.
			return fmt.Errorf("a record of the release has %w; delete the Secret %s", err, record.Name)
		}
	}
	return nil
}

type sum struct {
	total, most int
	largest     string
}

func (s *sum) add(name string, part int) {
	if s.total += part; part > s.most {
		s.most, s.largest = part, name
	}
}

// unpack returns the JSON of a record. Helm reads it with or without gzip.
func unpack(record corev1.Secret) io.Reader {
	packed, _ := base64.StdEncoding.AppendDecode(nil, record.Data["release"])
	if unpacked, err := gzip.NewReader(bytes.NewReader(packed)); err == nil {
		return unpacked
	}
	return bytes.NewReader(packed)
}
