// Package atomicfile replaces a file whole, or not at all.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write gives the content to a file that only its owner can read. It follows a link.
func Write(path string, content io.WriterTo) error {
	err := replace(path, content)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // Its path is the draft's.
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

func replace(path string, content io.WriterTo) error {
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		path = linked
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file; give the name of one")
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*") // Its mode is 0600.
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = content.WriteTo(draft)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // Not every system can.
		_ = dir.Close()
	}
	return nil
}
