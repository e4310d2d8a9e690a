package backups

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/trellis-kit/trellis/internal/atomicfile"
	"github.com/trellis-kit/trellis/pkg/migration"
)

// sparedSuffix ends the name of an earlier backup that has what the latest lacks. A restore of the folder passes it over.
const sparedSuffix = ".before"

// folder holds the latest backup of each namespace.
type folder struct {
	path      string
	encrypted bool
}

func (f folder) put(ctx context.Context, b *migration.Backup, content []byte) (Saved, error) {
	if err := os.MkdirAll(f.path, 0o700); err != nil {
		return Saved{}, fmt.Errorf("making the folder %s: %w", f.path, withoutPath(err))
	}
	path := filepath.Join(f.path, b.Namespace()+suffixOf(f.encrypted))
	notes, err := makeWay(path, b)
	if err != nil {
		return Saved{}, err
	}
	saved, err := file{path, f.encrypted}.put(ctx, b, content)
	saved.Notes = notes
	if other := filepath.Join(f.path, b.Namespace()+suffixOf(!f.encrypted)); err == nil && exists(other) {
		saved.Notes = append(saved.Notes, fmt.Sprintf("%s is left from before, and %s.", other,
			map[bool]string{true: "is not encrypted", false: "is encrypted, which the new one is not"}[f.encrypted]))
	}
	return saved, err
}

// makeWay checks that nothing is lost if the backup replaces the file.
func makeWay(path string, b *migration.Backup) (notes []string, err error) {
	content, earlier, err := readEarlier(path, b)
	switch {
	case err != nil, len(content) == 0:
		return nil, err
	case b.Unsettled() != "":
		return nil, errUnsettled(b, path)
	}
	lost := b.Missing()
	if earlier != nil {
		had := earlier.Contents()
		lost = slices.DeleteFunc(lost, func(name string) bool { return !slices.Contains(had, name) })
	}
	spared := path + sparedSuffix
	if exists(spared) { // It may be the only one with something that went missing earlier.
		spared = fmt.Sprintf("%s.%08x%s", path, crc32.ChecksumIEEE(fmt.Append(nil, lost)), sparedSuffix)
	}
	switch {
	case len(lost) == 0:
		return nil, nil
	case exists(spared):
		return []string{fmt.Sprintf("The backup lacks %s. Look for it in %s*%s, and remove those once they are of no use.", few(lost), path, sparedSuffix)}, nil
	default:
		return []string{fmt.Sprintf("The backup lacks %s, so the one before it is kept as %s.", few(lost), spared)}, atomicfile.Write(spared, bytes.NewReader(content))
	}
}

// readEarlier refuses a file that is not an earlier backup from the same place. One that is encrypted or damaged
// cannot be opened, and only its content is returned.
func readEarlier(path string, b *migration.Backup) (content []byte, earlier *migration.Backup, err error) {
	inTheWay := func(what string) error {
		return fmt.Errorf("%s is in the way, and %s; move it away, or give another folder", path, what)
	}
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	} else if err == nil && (!info.Mode().IsRegular() || info.Size() > int64(2*migration.MaxBackupSize())) {
		return nil, nil, inTheWay("is not a backup")
	}
	if content, err = os.ReadFile(path); err != nil {
		return nil, nil, inTheWay("cannot be read: " + withoutPath(err).Error())
	}
	earlier, err = migration.ReadBackup(bytes.NewReader(content), path)
	switch {
	case err == nil && earlier.Namespace() != b.Namespace():
		return nil, nil, inTheWay("holds the namespace " + earlier.Namespace())
	case err == nil && clusterOf(earlier) != clusterOf(b):
		return nil, nil, inTheWay("was taken from another cluster")
	case err == nil, len(content) == 0, bytes.HasPrefix(content, []byte("# A Trellis backup")),
		filepath.Ext(path) == ".age" && bytes.HasPrefix(content, []byte(ageStart)):
		return content, earlier, nil
	}
	return nil, nil, inTheWay("is not a backup as this command writes them")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
