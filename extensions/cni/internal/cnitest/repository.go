// Package cnitest has the chart repository that the tests of the CNI extension share.
package cnitest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/onsi/gomega"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/registry"
	"oras.land/oras-go/v2/content"
)

// Repository serves the same charts on loopback as a Helm repository and as an OCI registry.
type Repository struct {
	*httptest.Server
	// Requests counts them all.
	Requests atomic.Int64
	// Down makes every request fail.
	Down atomic.Bool
	// Login, if set, is the USER:PASSWORD that requests need.
	Login atomic.Pointer[string]

	mu    sync.Mutex
	files map[string][]byte
	index map[string][]map[string]any
	tags  map[string][]string
}

// StartRepository returns one that is empty.
func StartRepository() *Repository {
	r := &Repository{files: map[string][]byte{}, index: map[string][]map[string]any{}, tags: map[string][]string{}}
	r.Server = httptest.NewServer(r)
	return r
}

// HTTP is the URL of the Helm repository.
func (r *Repository) HTTP() string { return r.URL + "/charts" }

// OCI is the URL of the charts in the registry.
func (r *Repository) OCI() string { return "oci://" + r.Listener.Addr().String() + "/charts" }

// Publish adds the chart in a folder under a name and version, after the edits, and returns its archive.
func (r *Repository) Publish(dir, name, version string, edits ...func(*chart.Chart)) []byte {
	loaded := must(loader.Load(dir))
	loaded.Metadata.Name, loaded.Metadata.Version = name, version
	for _, edit := range edits {
		edit(loaded)
	}
	scratch := must(os.MkdirTemp("", "chart"))
	defer os.RemoveAll(scratch)
	archive := must(os.ReadFile(must(chartutil.Save(loaded, scratch))))
	r.Add(name, version, archive)
	return archive
}

// Add adds an archive as it is.
func (r *Repository) Add(name, version string, archive []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	file, layer := name+"-"+version+".tgz", content.NewDescriptorFromBytes(registry.ChartLayerMediaType, archive)
	r.index[name] = append(r.index[name], map[string]any{"name": name, "version": version, "urls": []string{file}, "digest": layer.Digest.Encoded()})
	r.files["/charts/"+file] = archive
	r.files["/charts/index.yaml"] = must(json.Marshal(map[string]any{"apiVersion": "v1", "entries": r.index}))

	base, config := "/v2/charts/"+name, must(json.Marshal(map[string]string{"name": name, "version": version}))
	manifest := ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest,
		Config: content.NewDescriptorFromBytes(registry.ConfigMediaType, config), Layers: []ocispec.Descriptor{layer},
	}
	encoded := must(json.Marshal(manifest))
	r.tags[name] = append(r.tags[name], version)
	r.files[base+"/tags/list"] = must(json.Marshal(map[string][]string{"tags": r.tags[name]}))
	r.files[base+"/manifests/"+version], r.files[base+"/manifests/"+digestOf(encoded)] = encoded, encoded
	r.files[base+"/blobs/"+digestOf(config)], r.files[base+"/blobs/"+digestOf(archive)] = config, archive
}

// Replace changes what is served at a path, and nothing that refers to it.
func (r *Repository) Replace(path string, file []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files[path] = file
}

func (r *Repository) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.Requests.Add(1)
	r.mu.Lock()
	file, found := r.files[req.URL.Path]
	r.mu.Unlock()
	user, password, _ := req.BasicAuth()
	switch login := r.Login.Load(); {
	case r.Down.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
	case login != nil && *login != user+":"+password:
		w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
		w.WriteHeader(http.StatusUnauthorized)
	case !found:
		w.WriteHeader(http.StatusNotFound)
	default:
		if strings.HasSuffix(path.Dir(req.URL.Path), "/manifests") {
			w.Header().Set("Content-Type", ocispec.MediaTypeImageManifest)
		}
		w.Header().Set("Docker-Content-Digest", digestOf(file))
		_, _ = w.Write(file)
	}
}

func digestOf(file []byte) string { return content.NewDescriptorFromBytes("", file).Digest.String() }

func must[T any](value T, err error) T {
	gomega.ExpectWithOffset(1, err).NotTo(gomega.HaveOccurred())
	return value
}
