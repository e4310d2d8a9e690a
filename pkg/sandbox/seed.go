// Package sandbox runs real local control planes, for demos, tests and benchmarks.
//
// A seed is a kube-apiserver and an etcd on loopback, with the extension CRDs
// installed. It has no nodes and none of Kubernetes' own controllers, so nothing
// collects garbage or empties a deleted namespace.
//
// The servers come from $KUBEBUILDER_ASSETS, else from the user's cache, which the
// first run fills from conda-forge if micromamba is on PATH, and otherwise with
// envtest's download.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/trellis-kit/trellis/internal/lab/assets"
	"github.com/trellis-kit/trellis/internal/lab/tether"
)

// Options configure a seed. The zero value works.
type Options struct {
	// Name names the kubeconfig's context, cluster and user. The default is "seed".
	Name string
	// CRDs are installed besides the extension CRDs, and replace any of the same name.
	CRDs []*apiextensionsv1.CustomResourceDefinition
	// CRDPaths are files or folders with more such CRDs.
	CRDPaths []string
	// Progress is told about slow first-time steps. The default is silence.
	Progress io.Writer
}

// Seed is a running control plane.
type Seed struct {
	assets string
	config *rest.Config
	tether *tether.Tether
	stop   func() error
}

// StartSeed starts a seed and returns once its CRDs are served. ctx bounds only the
// start: the seed runs until Stop, or until this process ends in any way.
func StartSeed(ctx context.Context, opts Options) (*Seed, error) {
	crds, err := collectCRDs(opts)
	if err != nil {
		return nil, err
	}
	dir, err := assets.Find(ctx, cmp.Or(opts.Progress, io.Discard))
	if err != nil {
		return nil, err
	}
	t, err := tether.New()
	if err != nil {
		return nil, err
	}
	seed := &Seed{assets: dir, tether: t, stop: t.Close}
	if err := seed.start(ctx, cmp.Or(opts.Name, "seed"), crds); err != nil {
		return nil, errors.Join(cmp.Or(ctx.Err(), err), seed.Stop())
	}
	return seed, nil
}

func (s *Seed) start(ctx context.Context, name string, crds []*apiextensionsv1.CustomResourceDefinition) error {
	plane, err := startControlPlane(ctx, s.tether, s.assets)
	if err != nil {
		return err
	}
	s.stop = sync.OnceValue(func() error {
		// The data is thrown away, so nothing is gained by a graceful stop, which
		// would wait for every open watch.
		s.tether.Cut()
		_ = plane.Stop() // only waits; it fails if a server has already gone
		return s.tether.Close()
	})
	admin, err := plane.AddUser(envtest.User{Name: "admin", Groups: []string{"system:masters"}}, &rest.Config{QPS: -1})
	if err != nil {
		return fmt.Errorf("creating the seed's administrator: %w", err)
	}
	s.config = admin.Config()
	if err := s.writeKubeconfig(name); err != nil {
		return err
	}
	return install(ctx, s.config, crds)
}

func (s *Seed) writeKubeconfig(name string) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: s.config.Host, CertificateAuthorityData: s.config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: s.config.CertData, ClientKeyData: s.config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, s.Kubeconfig())
}

// Config returns a new copy of an administrator's configuration, with no client rate limit.
func (s *Seed) Config() *rest.Config { return rest.CopyConfig(s.config) }

// Kubeconfig returns the path of an administrator's kubeconfig file.
func (s *Seed) Kubeconfig() string { return s.tether.Path("kubeconfig") }

// Kubectl returns the path of the kubectl that came with the servers, or plain
// "kubectl" if none did.
func (s *Seed) Kubectl() string {
	path, _ := exec.LookPath(filepath.Join(s.assets, assets.Kubectl))
	return cmp.Or(path, assets.Kubectl)
}

// Stop kills the servers and removes their files. It may be called again.
func (s *Seed) Stop() error { return s.stop() }
