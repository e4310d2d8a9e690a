package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

var epoch = time.Unix(0, 0).UTC()

// file is a folder if its name ends in a slash. It belongs to root, and has no time of its own.
type file struct {
	name    string
	mode    int64
	content []byte
}

// systemLayer is the same in all images. Its roots are Mozilla's as go.mod pins them, and not those of the building machine.
func systemLayer() (v1.Layer, error) {
	var roots []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil { // A file cannot say that a root is trusted only in part.
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return newLayer([]file{
		{"etc/", 0o755, nil},
		{"etc/passwd", 0o644, []byte("nonroot:x:65532:65532::/tmp:/sbin/nologin\n")},
		{"etc/ssl/", 0o755, nil},
		{"etc/ssl/certs/", 0o755, nil},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, roots},
		{"tmp/", 0o1777, nil},
	})
}

// folderLayer sets the modes itself, so that the umask has no say.
func folderLayer(folder string) (v1.Layer, error) {
	var files []file
	root := os.DirFS(folder)
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == ".":
			return err
		case entry.IsDir():
			files = append(files, file{name + "/", 0o755, nil})
			return nil
		}
		f := file{name: name, mode: 0o644}
		if name == "extension" {
			f.mode = 0o755
		}
		f.content, err = fs.ReadFile(root, name)
		files = append(files, f)
		return err
	})
	if err != nil {
		return nil, err
	}
	return newLayer(files)
}

func newLayer(files []file) (v1.Layer, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range files {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: f.name, Mode: f.mode, Size: int64(len(f.content)), ModTime: epoch}
		if strings.HasSuffix(f.name, "/") {
			header.Typeflag = tar.TypeDir
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}
