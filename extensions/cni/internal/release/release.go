// Package release keeps one Helm release in a remote cluster: it installs, upgrades, repairs, judges and removes it.
package release

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/extensions/cni/internal/plugin"
	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
	"github.com/trellis-kit/trellis/internal/yamlfile"
	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/clientmap"
)

const (
	// Manager is our field manager, and the value of LabelManagedBy.
	Manager = "trellis-cni"
	// LabelManagedBy marks what is ours.
	LabelManagedBy = "trellis.dev/managed-by"
	labelType      = "trellis.dev/type"
	// ownerFile is added to the chart, so that a revision records the owner's values apart from ours.
	ownerFile = "trellis/v1/owner-values.yaml"
	// notesFile is added likewise, for the [Notes]. The first release wrote none.
	notesFile = "trellis/v1/notes.json"
)

// Release is a release that may or may not exist.
type Release struct {
	Remote          *clientmap.Remote
	Name, Namespace string
	Plugin          plugin.Plugin
	// InShoot adds Gardener's labels.
	InShoot bool
	// Adopt takes over objects that the release did not make.
	Adopt bool
	// AdoptIfEqual takes them over if that changes nothing but their marks.
	AdoptIfEqual bool
	Log          logr.Logger
	// Cache keeps the last revision, decoded, under the key User.
	Cache *lru.Cache
	User  types.NamespacedName
}

// Revision is what we need of one of Helm's records. It must not be changed.
type Revision struct {
	Number  int
	Status  common.Status
	Version *semver.Version
	Values  values.Values
	// For a revision that is not ours, OwnerValues and Credentials together are all the values.
	OwnerValues string
	Credentials values.Values
	// Ours says that the release, though perhaps not this revision of it, was made or adopted by us.
	Ours bool

	// Notes are nil for a revision that was not made from a chart of ours.
	Notes *Notes

	chart       *chart.Metadata
	record      recordID
	description string
	objects     []manifest
	hooks       []manifest
	// startedHooks run after an install or upgrade, and deleteHooks before an uninstall.
	startedHooks, deleteHooks []manifest
}

// Notes are stored in each revision of ours, for the next revision to read.
type Notes struct {
	plugin.Lineage
	// Healthy is the last revision before this one that was seen healthy, or 0.
	Healthy int `json:"healthy,omitempty"`
	// Restores is the revision that this one went back to, or 0.
	Restores int `json:"restores,omitempty"`
}

// notesLimits have room for a layer of values, however much of it JSON must escape.
var notesLimits = yamlfile.Limits{Text: 1 << 20, Depth: 1000}

type recordID struct {
	uid     types.UID
	version string
}

// Deployed reports whether the revision exists and was applied in full.
func (r *Revision) Deployed() bool { return r != nil && r.Status == common.StatusDeployed }

// History is the part of a release's history that matters.
type History struct {
	// Last is nil if there is no release.
	Last *Revision
	// Running is the last revision that was deployed, else one that was tried, else nil.
	Running *Revision

	// records begin with the newest.
	records []metav1.PartialObjectMetadata
}

// History lists only the metadata of Helm's records, and decodes one only if it has changed.
func (r *Release) History(ctx context.Context) (history History, err error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := r.Remote.Client().List(ctx, &list, client.InNamespace(r.Namespace), client.MatchingLabels{"owner": "helm", "name": r.Name}); err != nil {
		return history, fmt.Errorf("reading the release %s: %w", r, err)
	}
	records := list.Items
	if len(records) == 0 {
		return history, nil
	}
	slices.SortFunc(records, func(a, b metav1.PartialObjectMetadata) int { return cmp.Compare(numberOf(b), numberOf(a)) })
	history.records = records
	if history.Last, err = r.cachedRevision(ctx, records[0]); err != nil || history.Last.Status == common.StatusUninstalled {
		return history, err
	}
	history.Running = history.Last
	if at := slices.IndexFunc(records, isDeployed); at > 0 {
		history.Running, err = r.revision(ctx, records[at])
	}
	return history, err
}

func (r *Release) String() string { return r.Namespace + "/" + r.Name }

// Noted returns the last revision that has notes, or nil.
func (r *Release) Noted(ctx context.Context, history History) (*Revision, error) {
	if history.Running == nil {
		return nil, nil
	}
	for _, record := range history.records {
		if revision, err := r.Revision(ctx, history, numberOf(record)); err != nil || revision.Notes != nil {
			return revision, err
		}
	}
	return nil, nil
}

// Revision returns one by its number, or nil if it is no longer kept.
func (r *Release) Revision(ctx context.Context, history History, number int) (*Revision, error) {
	switch at := slices.IndexFunc(history.records, func(record metav1.PartialObjectMetadata) bool { return numberOf(record) == number }); at {
	case -1:
		return nil, nil
	case 0:
		return history.Last, nil
	default:
		return r.revision(ctx, history.records[at])
	}
}

// ErrNotAdopted is in the chain of each refusal to change what Trellis did not make. Its text is the cure, and ends the
// message.
var ErrNotAdopted = errors.New("to take it over, annotate the Network with trellis.dev/adopt=if-equal, " +
	"or with trellis.dev/adopt=true, which overwrites what differs; --plan shows what that is")

func numberOf(record metav1.PartialObjectMetadata) int {
	number, _ := strconv.Atoi(record.Labels["version"])
	return number
}

func isDeployed(record metav1.PartialObjectMetadata) bool {
	return record.Labels["status"] == common.StatusDeployed.String()
}

func (r *Release) cachedRevision(ctx context.Context, record metav1.PartialObjectMetadata) (*Revision, error) {
	if kept, found := r.Cache.Get(r.User); found && kept.(*Revision).record == (recordID{record.UID, record.ResourceVersion}) {
		return kept.(*Revision), nil
	}
	revision, err := r.revision(ctx, record)
	if err == nil {
		r.Cache.Add(r.User, revision)
	}
	return revision, err
}

func (r *Release) revision(ctx context.Context, record metav1.PartialObjectMetadata) (*Revision, error) {
	revision := &Revision{record: recordID{record.UID, record.ResourceVersion}, Ours: record.Labels[LabelManagedBy] == Manager}
	stored, err := r.stored(ctx, numberOf(record))
	if err == nil {
		err = revision.fill(stored)
	}
	if err != nil {
		return nil, fmt.Errorf("reading Helm's record in the Secret %s/%s: %w", record.Namespace, record.Name, err)
	}
	return revision, nil
}

func (r *Revision) fill(stored *releasev1.Release) (err error) {
	r.Number, r.Status, r.description, r.Values = stored.Version, stored.Info.Status, stored.Info.Description, values.Merge(stored.Config)
	if r.Version, err = semver.NewVersion(stored.Chart.Metadata.Version); err != nil {
		return err
	}
	r.chart = stored.Chart.Metadata
	if err := r.readFiles(stored); err != nil {
		return err
	}
	for _, hook := range stored.Hooks {
		objects, err := manifestsOf(hook.Manifest)
		if err != nil {
			return err
		}
		r.hooks = append(r.hooks, objects...)
		if slices.ContainsFunc(hook.Events, followsApply) {
			r.startedHooks = append(r.startedHooks, objects...)
		}
		if slices.Contains(hook.Events, releasev1.HookPreDelete) {
			r.deleteHooks = append(r.deleteHooks, objects...)
		}
	}
	r.objects, err = manifestsOf(stored.Manifest)
	return err
}

func (r *Revision) readFiles(stored *releasev1.Release) error {
	files := map[string][]byte{}
	for _, file := range stored.Chart.Files {
		if file != nil {
			files[file.Name] = file.Data
		}
	}
	owner, ours := files[ownerFile]
	if !ours {
		err := values.CheckNesting(r.Values)
		if err == nil {
			r.OwnerValues, r.Credentials, err = SplitCredentials(r.Values)
		}
		return err
	}
	r.OwnerValues, r.Notes = string(owner), &Notes{}
	if notes, found := files[notesFile]; found {
		if err := yamlfile.Check(notes, notesLimits); err != nil {
			return fmt.Errorf("its %s cannot be read: %w; delete the Secret", notesFile, err)
		}
		return json.Unmarshal(notes, r.Notes)
	}
	r.Notes.Lineage = plugin.Lineage{Origin: plugin.FirstRelease, Frozen: true}
	return nil
}

// Applied reports whether we deployed the revision, as we would today.
func (r *Release) Applied(revision *Revision) bool {
	return revision.Deployed() && revision.Ours && revision.description == r.description()
}

// UpToDate reports whether we deployed the revision from that chart version and those values. It renders
// nothing, since two renders of one chart can differ.
func (r *Release) UpToDate(last *Revision, version *semver.Version, wanted values.Values) bool {
	return r.Applied(last) && last.Version.Equal(version) && values.Equal(last.Values, wanted)
}

// description tells our revisions from those of the helm command, which inherit our labels. To change it would upgrade
// every release, and roll its pods.
func (r *Release) description() string {
	if r.InShoot {
		return "Applied by trellis-cni (v1, shoot)"
	}
	return "Applied by trellis-cni (v1)"
}

func misconfigured(err error) error {
	return actuator.WithCodes(err, gardencorev1beta1.ErrorConfigurationProblem)
}
