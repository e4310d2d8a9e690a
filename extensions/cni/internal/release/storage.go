package release

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/trellis-kit/trellis/internal/netguard"
)

const (
	maxHistory = 5
	// maxKeptHistory is how many revisions an adoption can leave standing. Helm reads them all at once in an upgrade.
	maxKeptHistory = 20
	// maxUnpacked bounds the records of one read. One of Cilium's takes under 2 MiB.
	maxUnpacked = 64 << 20
)

func (r *Release) storage(ctx context.Context) (*storage.Storage, error) {
	core, err := corev1client.NewForConfig(r.config(ctx))
	if err != nil {
		return nil, err
	}
	secrets := driver.NewSecrets(boundedSecrets{core.Secrets(r.Namespace)})
	secrets.SetLogger(slog.DiscardHandler)
	return storage.Init(secrets), nil
}

// surplusRecords returns the oldest of Helm's records, which go to make room for the next revision. Helm's own limit
// would spare only the deployed revision, however broken; this also spares those that one may want to go back to.
func (o *Rollout) surplusRecords() (surplus []metav1.PartialObjectMetadata) {
	if o.Adopting && !o.Adopt { // if-equal promises to change nothing but marks.
		return nil
	}
	records := o.history.records
	spared := []int{cmp.Or(o.Notes.Healthy, o.history.oldestSuperseded()), o.Notes.Restores}
	for i := len(records) - 1; i > 0 && len(records)-len(surplus) >= maxHistory; i-- {
		if !isDeployed(records[i]) && !slices.Contains(spared, numberOf(records[i])) {
			surplus = append(surplus, records[i])
		}
	}
	return surplus
}

func (o *Rollout) prune(ctx context.Context) error {
	for _, record := range o.surplusRecords() {
		secret := newObject("v1", "Secret", record.Namespace, record.Name)
		secret.SetUID(record.UID)
		if err := o.remove(ctx, secret); err != nil {
			return err
		}
	}
	return nil
}

// oldestSuperseded stands in for a healthy revision where none was seen, as when one node is always down. It may be 0.
func (h History) oldestSuperseded() int {
	for _, record := range slices.Backward(h.records) {
		if record.Labels["status"] == common.StatusSuperseded.String() {
			return numberOf(record)
		}
	}
	return 0
}

func (r *Release) stored(ctx context.Context, number int) (*releasev1.Release, error) {
	store, err := r.storage(ctx)
	if err != nil {
		return nil, err
	}
	found, err := store.Get(r.Name, number)
	if err != nil && strings.Contains(err.Error(), "failed to decode") {
		return nil, fmt.Errorf("%w; delete the Secret, which loses that revision and leaves its objects", err)
	} else if err != nil {
		return nil, err
	}
	stored, known := found.(*releasev1.Release)
	if !known || stored.Info == nil || stored.Chart == nil || stored.Chart.Metadata == nil {
		return nil, errors.New("it is not a complete release; delete the Secret")
	}
	return stored, nil
}

// boundedSecrets keeps Helm from unpacking gigabytes out of records that the cluster's owner can write.
type boundedSecrets struct{ corev1client.SecretInterface }

func (b boundedSecrets) Get(ctx context.Context, name string, opts metav1.GetOptions) (*corev1.Secret, error) {
	secret, err := b.SecretInterface.Get(ctx, name, opts)
	if err != nil {
		return nil, err
	}
	return secret, checkUnpackedSize(*secret)
}

func (b boundedSecrets) List(ctx context.Context, opts metav1.ListOptions) (*corev1.SecretList, error) {
	list, err := b.SecretInterface.List(ctx, opts)
	if err != nil {
		return nil, err
	}
	return list, checkUnpackedSize(list.Items...)
}

func checkUnpackedSize(records ...corev1.Secret) error {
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
