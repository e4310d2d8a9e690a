package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Files maps paths, written with slashes, to their content.
type Files map[string][]byte

// Write puts the files into a folder that is empty or absent. If it fails, it leaves nothing behind.
func (f Files) Write(dir string) error {
	switch entries, err := os.ReadDir(dir); {
	case len(entries) > 0:
		return fmt.Errorf("%s is not empty (it has %s); give --dir an empty or new folder", dir, entries[0].Name())
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w; give --dir an empty or new folder", err)
	}
	var made trail
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if err := made.file(filepath.Join(dir, filepath.FromSlash(name)), f[name]); err != nil {
			return errors.Join(fmt.Errorf("%w; give --dir a folder that can be written", err), made.undo())
		}
	}
	return nil
}

// trail is what has been made so far, oldest first.
type trail []string

func (t *trail) file(path string, content []byte) error {
	if err := t.folder(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	*t = append(*t, path)
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

func (t *trail) folder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return err
	}
	if err := t.folder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil {
		return err
	}
	*t = append(*t, path)
	return nil
}

func (t *trail) undo() error {
	var failures []error
	for _, path := range slices.Backward(*t) {
		failures = append(failures, os.Remove(path))
	}
	return errors.Join(failures...)
}
