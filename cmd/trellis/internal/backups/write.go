package backups

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/term"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/bucket"
	"github.com/trellis-kit/trellis/internal/atomicfile"
	"github.com/trellis-kit/trellis/pkg/migration"
)

// Output says where backups go, and how.
type Output struct {
	// Location is a file, a folder, an s3:// URL or [StandardStream].
	Location string
	// Many is set unless there is exactly one namespace.
	Many bool
	// Recipients are public keys, or files of them.
	Recipients []string
	Retention  Retention
	Stdout     io.Writer
}

// Writer saves backups, of different namespaces at once too.
type Writer struct {
	recipients []age.Recipient
	put        func(ctx context.Context, b *migration.Backup, content []byte) (Saved, error)
}

// Saved says what became of a backup. It has a name even with an error, if only the removal of older ones has failed.
type Saved struct {
	Name    string
	Removed int
	Notes   []string
}

// NewWriter checks the output, and changes nothing.
func NewWriter(ctx context.Context, out Output) (w *Writer, err error) {
	w = &Writer{}
	if w.recipients, err = readRecipients(out.Recipients); err != nil {
		return nil, err
	}
	encrypted := len(w.recipients) > 0
	if bucket.IsURL(out.Location) {
		b, prefix, err := bucket.Open(ctx, out.Location)
		w.put = shelf{b, prefix, suffixOf(encrypted), out.Retention}.put
		return w, err
	}
	if err := checkScheme(out.Location); err != nil {
		return nil, err
	}
	info, absent := os.Stat(out.Location)
	isFolder := absent == nil && info.IsDir() || strings.HasSuffix(out.Location, "/")
	switch {
	case out.Retention != Retention{}:
		return nil, errors.New("--keep and --keep-for are for -o s3://BUCKET/PREFIX; a folder holds only the latest backup of each namespace")
	case out.Many && (out.Location == StandardStream || !isFolder && (absent == nil || looksLikeFile(out.Location))):
		return nil, fmt.Errorf("-o %s is one file, and each namespace needs its own; give a folder or s3://BUCKET/PREFIX", out.Location)
	case out.Location == StandardStream:
		w.put = stream{out.Stdout, encrypted}.put
	case isFolder || out.Many:
		w.put = folder{out.Location, encrypted}.put
	default:
		w.put = file{out.Location, encrypted}.put
	}
	return w, nil
}

// Save encrypts a backup in memory, if there are recipients, and puts it in its place.
func (w *Writer) Save(ctx context.Context, b *migration.Backup) (Saved, error) {
	var content bytes.Buffer
	if err := w.encode(&content, b); err != nil {
		return Saved{}, err
	}
	saved, err := w.put(ctx, b, content.Bytes())
	if err == nil && b.Unsettled() != "" {
		saved.Notes = append(saved.Notes, fmt.Sprintf("The namespace %s, so the backup may hold only part of it.", b.Unsettled()))
	}
	return saved, err
}

func (w *Writer) encode(to io.Writer, b *migration.Backup) error {
	if len(w.recipients) == 0 {
		_, err := b.WriteTo(to)
		return err
	}
	sealed, err := age.Encrypt(to, w.recipients...)
	if err != nil {
		return err
	}
	_, err = b.WriteTo(sealed)
	return errors.Join(err, sealed.Close())
}

// errUnsettled keeps a backup that may be partial from following a whole one.
func errUnsettled(b *migration.Backup, earlier string) error {
	return fmt.Errorf("the namespace %s, so %s stays its latest backup; see that through, or save what is there now with -o FILE", b.Unsettled(), earlier)
}

type stream struct {
	to        io.Writer
	encrypted bool
}

func (s stream) put(_ context.Context, _ *migration.Backup, content []byte) (Saved, error) {
	if f, isFile := s.to.(*os.File); isFile && s.encrypted && term.IsTerminal(int(f.Fd())) {
		text := armor.NewWriter(f)
		_, err := text.Write(content)
		return Saved{}, errors.Join(err, text.Close())
	}
	_, err := s.to.Write(content)
	return Saved{}, err
}

type file struct {
	path      string
	encrypted bool
}

func (f file) put(_ context.Context, _ *migration.Backup, content []byte) (saved Saved, err error) {
	if err := atomicfile.Write(f.path, bytes.NewReader(content)); err != nil {
		return Saved{}, err
	}
	if saved.Name = f.path; !f.encrypted && strings.HasSuffix(f.path, ".age") {
		saved.Notes = []string{f.path + " is not encrypted, whatever its name; --encrypt-to does that."}
	}
	return saved, nil
}
