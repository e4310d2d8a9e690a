package migration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/inventory"
)

// A BackupEntry is cluster-scoped, but its name ties it to a shoot's namespace, and it moves as one of that
// namespace's objects. Its Secret may lie anywhere: only an operator can write the entry that names it.

var (
	backupEntryKind  = extensionsv1alpha1.SchemeGroupVersion.WithKind(extensionsv1alpha1.BackupEntryResource)
	backupBucketKind = extensionsv1alpha1.SchemeGroupVersion.WithKind(extensionsv1alpha1.BackupBucketResource)
)

func isBackupEntry(obj *object) bool { return obj.GroupVersionKind() == backupEntryKind }

// namespaceOf returns the namespace that an extension object moves with. A BackupEntry is called [source-]NAMESPACE--UID.
func namespaceOf(obj *object) string {
	if !isBackupEntry(obj) {
		return obj.GetNamespace()
	}
	name := strings.TrimPrefix(obj.GetName(), constants.BackupSourcePrefix+"-")
	return name[:max(strings.LastIndex(name, "--"), 0)]
}

// backupEntries returns the namespace's. No selector can ask for them, so runs share the list of all.
func (s *site) backupEntries(ctx context.Context, api dynamic.ResourceInterface) (own []*object, err error) {
	list := func(ctx context.Context) ([]*object, error) { return inventory.List(ctx, api) }
	var all []*object
	if s.shared != nil {
		all, err = s.entries.get(ctx, list)
	} else {
		all, err = list(ctx)
	}
	if apierrors.IsForbidden(err) && (s.home == nil || !contract.IsShootNamespace(s.home)) {
		return nil, nil // The owner of an ordinary namespace needs no right to cluster-scoped kinds.
	}
	for _, entry := range all {
		if namespaceOf(entry) == s.namespace {
			own = append(own, entry.Copy())
		}
	}
	return own, err
}

// outsideSecret returns the Secret of a BackupEntry, unless that lies in the namespace, as any other companion does.
func outsideSecret(obj *object) (secret mention, ok bool) {
	if !isBackupEntry(obj) {
		return secret, false
	}
	named, _, _ := unstructured.NestedStringMap(obj.Object, "spec", "secretRef")
	secret = mention{ref: ref{secretKind, named["name"]}, namespace: named["namespace"]}
	return secret, secret.namespace != namespaceOf(obj) && len(validation.IsDNS1123Label(secret.namespace)) == 0 &&
		len(validation.IsDNS1123Subdomain(secret.name)) == 0
}

// outsideSecrets returns the Secrets that the BackupEntries among the objects have in other namespaces.
func (s *site) outsideSecrets(ctx context.Context, objects []*object) (found []*object, notes []string, err error) {
	var asked []mention
	for _, obj := range objects {
		if named, ok := outsideSecret(obj); ok {
			asked = appendNew(asked, named)
		}
	}
	for _, named := range asked {
		switch secret, err := s.in(named.namespace).get(ctx, named.ref); {
		case err != nil:
			return nil, nil, err
		case secret == nil:
			notes = append(notes, fmt.Sprintf("Named by a BackupEntry, but not in %s: %s in the namespace %s.", s.Name, named.ref, named.namespace))
		default:
			found = append(found, secret)
		}
	}
	return found, notes, nil
}

// comesFromOutside reports whether the object is one of the namespace's BackupEntries, or the Secret of one.
func (b *Backup) comesFromOutside(obj *object) bool {
	if isBackupEntry(obj) {
		return obj.GetNamespace() == "" && namespaceOf(obj) == b.Namespace() && slices.Contains(b.objects, obj)
	}
	return slices.Contains(b.companions, obj) && slices.ContainsFunc(b.objects, func(entry *object) bool {
		named, ok := outsideSecret(entry)
		return ok && named.ref == refOf(obj) && named.namespace == obj.GetNamespace()
	})
}

// isOutside reports whether a companion lies in another namespace, where the move has no say over what it has not brought.
func (m *move) isOutside(p *pair) bool {
	return p.source.GetNamespace() != "" && p.source.GetNamespace() != m.namespace
}

// checkOutside checks that the target can take the companions that lie in other namespaces.
func (m *move) checkOutside(ctx context.Context, companions []*pair) error {
	var findings []error
	for _, p := range companions {
		if !m.isOutside(p) || m.copied(p) {
			continue
		}
		there, verb := m.to.in(p.source.GetNamespace()), "create"
		if p.target != nil {
			verb = "patch"
		}
		if err := there.readHome(ctx); err == nil && there.home == nil {
			findings = append(findings, m.to.errorf("there is no namespace %s for %s, which a BackupEntry names; create it", there.namespace, p))
		}
		findings = append(findings, there.checkPermissions(ctx, []need{{verb, p.kind, ""}}))
	}
	return errors.Join(findings...)
}

// bucketNotes names the BackupBuckets that the target lacks. That is no reason to refuse: an extension restores an
// entry without the object, and Gardener gives a bucket to one seed only.
func (m *move) bucketNotes(ctx context.Context) (notes []string) {
	for _, p := range m.pairs {
		if p.kind != backupEntryKind || !p.departs() {
			continue
		}
		name, _, _ := unstructured.NestedString(p.source.Object, "spec", "bucketName")
		switch bucket, err := m.to.get(ctx, ref{backupBucketKind, name}); {
		case err != nil:
			notes = append(notes, fmt.Sprintf("Could not tell whether there is the BackupBucket %q of %s: %v.", name, p, err))
		case bucket == nil:
			notes = append(notes, fmt.Sprintf("%s has no BackupBucket %q, which %s names. Buckets do not move, and deleting that object in %s "+
				"would destroy the bucket with these backups.", m.to.Name, name, p, m.sourceName()))
		}
	}
	return notes
}
