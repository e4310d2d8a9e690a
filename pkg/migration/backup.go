package migration

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/version"
)

// Backup holds a namespace's extension objects with their state, and what goes with them, Secrets included.
type Backup struct {
	takenAt time.Time
	// source is the UID of kube-system in the cluster that it was taken from.
	source     string
	taker      taker
	home       *object
	objects    []*object
	companions []*object
	notes      []string
	unsettled  string
}

// TakeBackup reads what a move would take, and changes nothing. Of the options only Include and Parallelism count.
// Each object's state is the one that its extension last saved, since no Migrate is called.
func TakeBackup(ctx context.Context, namespace string, from Cluster, opts Options) (*Backup, error) {
	s, err := connect(ctx, from, namespace)
	if err != nil {
		return nil, err
	}
	if s.home == nil {
		return nil, s.errorf("there is no namespace %s; kubectl get namespaces lists them", namespace)
	}
	all, hidden, err := s.scan(ctx, nil)
	if err != nil {
		return nil, err
	}
	objects, skipped := s.worthKeeping(all)
	if len(objects) == 0 { // It would only replace a good backup, most likely from the wrong cluster.
		return nil, s.errorf("the namespace %s has no extension object to back up; check the name and the context", namespace)
	}
	companions, notes, err := s.companionsOf(ctx, objects, opts)
	if err != nil {
		return nil, err
	}
	b := &Backup{takenAt: time.Now().UTC().Truncate(time.Second), source: s.id, home: portable(s.home), notes: append(notes, hiddenNotes(s, hidden)...)}
	b.noteSource(ctx, s, objects)
	if len(skipped) > 0 {
		b.notes = append(b.notes, fmt.Sprintf("Left out, because they are being deleted or released, cannot be restored, or have moved: %s.", some(skipped)))
	}
	for _, obj := range objects {
		kept := archived(obj)
		copyState(kept, obj)
		b.objects = append(b.objects, kept)
	}
	for _, obj := range companions {
		b.companions = append(b.companions, archived(obj))
	}
	b.taker, b.unsettled = taker{s.Name, version.String()}, unsettled(s.home)
	return b, nil
}

func (s *site) worthKeeping(all []*object) (objects, skipped []*object) {
	moved := isMarked(s.home)
	for _, obj := range all {
		switch reapplied := moved && untouched(obj) && provenanceOf(obj).Move == 0; {
		case !s.isExtension(obj):
		case !movable(obj), obj.GetDeletionTimestamp() != nil, contract.Releasing(obj), reapplied:
			skipped = append(skipped, obj)
		default:
			objects = append(objects, obj)
		}
	}
	return objects, skipped
}

func unsettled(home *object) string {
	switch {
	case home.GetDeletionTimestamp() != nil:
		return "is being deleted"
	case entryOf(home).unfinished():
		return "is in the middle of a move or a restore"
	case isMarked(home):
		return "has moved to another cluster"
	}
	return ""
}

// archived keeps what tells a restore which object this is, and how recent a copy of it.
func archived(obj *object) *object {
	kept := portable(obj)
	kept.SetUID(obj.GetUID())
	if s := provenanceOf(obj); s.Move > 0 {
		note(kept, s)
	}
	return kept
}

// Namespace returns the name of the namespace.
func (b *Backup) Namespace() string { return b.home.GetName() }

// Labels returns the labels that the Namespace had, by which a restore can choose among backups.
func (b *Backup) Labels() map[string]string { return b.home.GetLabels() }

// TakenAt returns when the backup was taken.
func (b *Backup) TakenAt() time.Time { return b.takenAt }

// TakenFrom returns the UID of kube-system in the cluster that the backup was taken from, and that cluster's name.
// The name is empty if the file does not say, and the checksum does not cover it.
func (b *Backup) TakenFrom() (uid, name string) { return b.source, b.taker.cluster }

// TakenBy returns the version of the program that took the backup, or nothing if the file does not say.
func (b *Backup) TakenBy() string { return b.taker.version }

// Contents names all that the backup holds besides the Namespace, as kubectl does: dnsrecord/www.
func (b *Backup) Contents() []string {
	var names []string
	for _, obj := range slices.Concat(b.objects, b.companions) {
		names = append(names, obj.String())
	}
	return names
}

// Notes says what [TakeBackup] had to leave out. They are not written to the file.
func (b *Backup) Notes() []string { return slices.Clone(b.notes) }

// Unsettled says why the backup may hold only part of the namespace, such as "is being deleted", or else nothing.
// It is not written to the file.
func (b *Backup) Unsettled() string { return b.unsettled }

// Missing names the Secrets and ConfigMaps that would go along with the objects, and that the backup lacks.
func (b *Backup) Missing() (names []string) {
	known := map[ref]bool{}
	for _, obj := range b.companions {
		known[refOf(obj)] = known[refOf(obj)] || obj.GetNamespace() == b.Namespace()
	}
	for _, obj := range b.objects {
		if named, ok := outsideSecret(obj); ok && !slices.ContainsFunc(b.companions, func(had *object) bool {
			return refOf(had) == named.ref && had.GetNamespace() == named.namespace
		}) {
			names = appendNew(names, named.ref.String())
		}
		for _, named := range mentions(obj) {
			if named.copiable() && !named.fallback && cmp.Or(named.namespace, b.Namespace()) == b.Namespace() && firstTime(known, named.ref) {
				names = append(names, named.ref.String())
			}
		}
	}
	return names
}

func (b *Backup) find(name ref) *object {
	if i := slices.IndexFunc(b.companions, func(obj *object) bool { return refOf(obj) == name }); i >= 0 {
		return b.companions[i]
	}
	return nil
}
