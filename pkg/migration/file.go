package migration

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/trellis-kit/trellis/internal/atomicfile"
	"github.com/trellis-kit/trellis/internal/yamlfile"
)

const maxBackupSize = 32 << 20

// backupLimits allow any depth that an API server stores.
var backupLimits = yamlfile.Limits{Text: maxBackupSize, Values: 8_000_000, Depth: 10_000, UniqueKeys: true}

// MaxBackupSize returns the size in bytes of the largest backup that is written or read. A later release may raise it.
func MaxBackupSize() int { return maxBackupSize }

// ReadBackup reads a backup, and refuses one that is cut short, damaged, too large or of a later version.
// It names a compressed or encrypted file for what it is. The name is for its errors.
func ReadBackup(r io.Reader, name string) (*Backup, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxBackupSize+1))
	switch wrapped := checkWrapping(text); {
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read: %w", name, withoutPath(err))
	case len(text) == 0:
		return nil, fmt.Errorf("%s is empty; use another copy", name)
	case wrapped != nil:
		return nil, fmt.Errorf("%s %w", name, wrapped)
	case len(text) > maxBackupSize:
		return nil, fmt.Errorf("%s is larger than the %d MiB that a backup can have; check that it is the right file", name, maxBackupSize>>20)
	}
	b, err := decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return b, nil
}

// WriteTo writes the backup as YAML. It writes nothing that [ReadBackup] would refuse.
func (b *Backup) WriteTo(w io.Writer) (int64, error) { return b.writeWithin(w, maxBackupSize) }

func (b *Backup) writeWithin(w io.Writer, limit int) (int64, error) {
	d, err := b.document()
	if err != nil {
		return 0, err
	}
	text, err := d.encode(b.taker)
	if err != nil {
		return 0, err
	}
	if len(text) > limit {
		return 0, fmt.Errorf("the backup would have %d MiB, and the limit is %d; include less, or split the namespace", len(text)>>20+1, limit>>20)
	}
	if _, err := decode(text); err != nil {
		return 0, fmt.Errorf("the objects hold something that YAML does not keep: read back, the backup %w", err)
	}
	n, err := w.Write(text)
	return int64(n), err
}

// WriteFile writes the backup to a file that only its owner can read. The file is replaced whole, or not at all.
func (b *Backup) WriteFile(path string) error { return atomicfile.Write(path, b) }

func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
