// Command image packs folders into a multi-architecture OCI image, with no daemon and no base image. The same files
// give the same digest. It is the second half of hack/images.
//
//	image -out DIR [-push REFERENCE] -title NAME -version VERSION ARCHITECTURE=FOLDER...
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

var (
	out     = flag.String("out", "", "folder to write the OCI layout into")
	push    = flag.String("push", "", "reference to push to, with the credentials of docker login")
	title   = flag.String("title", "", "name of the image")
	version = flag.String("version", "", "its version, and its tag in the layout")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		log.Fatal("image: ", err)
	}
}

func run(folders []string) error {
	if *out == "" || len(folders) == 0 {
		return errors.New("give -out DIR, and at least one ARCHITECTURE=FOLDER")
	}
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, arg := range folders {
		architecture, folder, _ := strings.Cut(arg, "=")
		platform := v1.Platform{OS: "linux", Architecture: architecture}
		image, err := newImage(platform, folder)
		if err != nil {
			return fmt.Errorf("packing %s: %w", arg, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	if err := store(index); err != nil {
		return err
	}
	digest, err := index.Digest()
	if err == nil {
		fmt.Println(digest)
	}
	return err
}

func newImage(platform v1.Platform, folder string) (v1.Image, error) {
	base, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Created: v1.Time{Time: epoch}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/extension"}, User: "65532:65532", Env: []string{"HOME=/tmp"},
			Labels: map[string]string{
				"org.opencontainers.image.title": *title, "org.opencontainers.image.version": *version, "org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	system, err := systemLayer()
	if err != nil {
		return nil, err
	}
	program, err := folderLayer(folder)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, system, program)
}

func store(index v1.ImageIndex) error {
	path, err := layout.Write(*out, empty.Index)
	if err == nil {
		err = path.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": *version}))
	}
	if err != nil || *push == "" {
		return err
	}
	reference, err := name.ParseReference(*push)
	if err == nil {
		err = remote.WriteIndex(reference, index, remote.WithAuthFromKeychain(authn.DefaultKeychain))
	}
	if err != nil {
		return fmt.Errorf("pushing %s: %w; check IMAGE_REGISTRY, and that you are logged in to it", *push, err)
	}
	return nil
}
