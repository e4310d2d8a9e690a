package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	maxHistory = 5
	// maxKeptHistory is how many revisions an adoption can leave standing. Helm reads them all at once in an upgrade.
	maxKeptHistory = 20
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
