// Package backups keeps backups in files, folders and buckets, plain or encrypted, and finds them there again.
package backups

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"filippo.io/age"
	"github.com/spf13/cobra"

	"github.com/trellis-kit/trellis/pkg/migration"
)

// StandardStream stands for standard input or output, in place of a file.
const StandardStream = "-"

// Reader opens backups.
type Reader struct {
	// Identities are the files with private keys.
	Identities []string
	Stdin      io.Reader
	// Namespaces, if there are any, are the only ones to return.
	Namespaces []string
}

// Bind adds --identity to a command.
func (r *Reader) Bind(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&r.Identities, "identity", "i", nil, "`file` with an age or SSH private key, for an encrypted backup (repeatable)")
}

// Found is a backup that has been verified, or why a file cannot serve as one.
type Found struct {
	// Name is the file's path or URL.
	Name string
	// Namespace is only a guess from the name if there is an error.
	Namespace string
	Backup    *migration.Backup
	// Err begins with the name.
	Err error
}

// Read opens what is at the locations: files, folders, s3:// URLs and [StandardStream]. It returns the newest backup of each
// namespace and each file that it cannot use, in the order of the namespaces, with notes for the user.
func (r *Reader) Read(ctx context.Context, locations ...string) (found []Found, notes []string, err error) {
	identities, err := readIdentities(r.Identities)
	if err != nil {
		return nil, nil, err
	}
	for _, location := range slices.Compact(slices.Sorted(slices.Values(locations))) {
		if location == StandardStream {
			found = append(found, read(r.Stdin, Found{Name: "standard input"}, identities))
			continue
		}
		s, keys, passed, err := find(ctx, location)
		if err != nil {
			return nil, nil, err
		}
		if len(passed) > 0 {
			notes = append(notes, fmt.Sprintf("Not read in %s, since they are not named as backups are: %s.", location, few(passed)))
		}
		for _, key := range keys {
			if e, laidOut := entryOf(key); ctx.Err() != nil {
				return nil, nil, context.Cause(ctx)
			} else if !laidOut || r.wants(e.namespace) {
				found = append(found, open(ctx, s, key, identities))
			}
		}
	}
	found = slices.DeleteFunc(found, func(f Found) bool { return f.Err == nil && !r.wants(f.Namespace) })
	found, older, err := newestOf(found)
	return found, slices.Concat(notes, older, staleNotes(found)), err
}

func (r *Reader) wants(namespace string) bool {
	return len(r.Namespaces) == 0 || slices.Contains(r.Namespaces, namespace)
}

func open(ctx context.Context, s store, key string, identities []age.Identity) Found {
	f := Found{Name: s.URL(key)}
	f.Namespace, _, _ = strings.Cut(path.Base(key), ".")
	if e, laidOut := entryOf(key); laidOut {
		f.Namespace = e.namespace
	}
	body, err := s.Get(ctx, key)
	if f.Err = err; err != nil {
		return f
	}
	defer body.Close()
	return read(body, f, identities)
}

func read(r io.Reader, f Found, identities []age.Identity) Found {
	if f.Backup, f.Err = decode(r, f.Name, identities); f.Err == nil {
		f.Namespace = f.Backup.Namespace()
	}
	return f
}

// newestOf never lets an older backup stand in for one that cannot be read: that is for the user to choose.
func newestOf(all []Found) (newest []Found, notes []string, err error) {
	slices.SortStableFunc(all, func(a, b Found) int {
		switch {
		case a.Namespace != b.Namespace:
			return strings.Compare(a.Namespace, b.Namespace)
		case a.Err == nil && b.Err == nil:
			return b.Backup.TakenAt().Compare(a.Backup.TakenAt())
		case a.Err == nil:
			return 1
		case b.Err == nil:
			return -1
		}
		return 0
	})
	for _, f := range all {
		if len(newest) == 0 || newest[len(newest)-1].Namespace != f.Namespace || f.Err != nil {
			newest = append(newest, f)
			continue
		}
		switch first := newest[len(newest)-1]; {
		case first.Err != nil:
			notes = append(notes, fmt.Sprintf("%s is not used, since %s may be newer; to restore it, give it alone.", f.Name, first.Name))
		case clusterOf(first.Backup) != clusterOf(f.Backup):
			err = errors.Join(err, fmt.Errorf("%s and %s hold the namespace %s of two clusters; give only one of them", first.Name, f.Name, f.Namespace))
		case first.Name != f.Name:
			notes = append(notes, fmt.Sprintf("%s is not used, since it is no newer than %s.", f.Name, first.Name))
		}
	}
	return newest, notes, err
}

// staleNotes warns that the last backup of a namespace stays when the namespace goes.
func staleNotes(found []Found) []string {
	var latest time.Time
	var stale []string
	for _, f := range found {
		if f.Err == nil && f.Backup.TakenAt().After(latest) {
			latest = f.Backup.TakenAt()
		}
	}
	for _, f := range found {
		if f.Err == nil && latest.Sub(f.Backup.TakenAt()) > time.Hour {
			stale = append(stale, f.Namespace)
		}
	}
	if len(stale) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Over an hour older than the newest backup, so perhaps deleted or moved since: %s.", few(stale))}
}

func clusterOf(b *migration.Backup) string {
	uid, _ := b.TakenFrom()
	return uid
}

// Describe says in a sentence when and where a backup was taken. It is for one without an error.
func (f Found) Describe() string {
	uid, name := f.Backup.TakenFrom()
	where := "the cluster whose kube-system has the UID " + uid
	if name != "" {
		where = fmt.Sprintf("%s (kube-system UID %s)", name, uid)
	}
	if version := f.Backup.TakenBy(); version != "" {
		where += " by Trellis " + version
	}
	return fmt.Sprintf("Verified %s: the namespace %s, taken at %s from %s.", f.Name, f.Namespace, f.Backup.TakenAt().Format(time.RFC3339), where)
}
