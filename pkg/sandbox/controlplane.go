package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/trellis-kit/trellis/internal/lab/assets"
	"github.com/trellis-kit/trellis/internal/lab/tether"
)

const (
	startTimeout = 2 * time.Minute
	// Another process can take a port between our choosing it and the server's binding it.
	startAttempts = 3

	// envtest runs each server with --help to look for flags that we decide on
	// ourselves. Fewer collections make the servers start and write faster.
	prelude = `[ "$1" = --help ] && exit; export GOGC="${GOGC:-300}"`
)

func startControlPlane(ctx context.Context, t *tether.Tether, assetsDir string) (*envtest.ControlPlane, error) {
	// envtest takes no context, but gives up when its server dies.
	defer context.AfterFunc(ctx, t.Cut)()
	for attempt := 1; ; attempt++ {
		dir := t.Path(fmt.Sprint("servers-", attempt))
		plane, log, err := newControlPlane(ctx, t, assetsDir, dir)
		if err != nil {
			return nil, err
		}
		err = plane.Start()
		_ = log.Close() // the servers have their own copies
		if err == nil {
			return plane, nil
		}
		output, _ := os.ReadFile(log.Name())
		if attempt == startAttempts || !strings.Contains(string(output), "address already in use") {
			return nil, fmt.Errorf("the servers in %s did not start: %w; their last words: %q", assetsDir, err, lastLine(string(output)))
		}
	}
}

func newControlPlane(ctx context.Context, t *tether.Tether, assetsDir, dir string) (*envtest.ControlPlane, *os.File, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, nil, err
	}
	etcd, err := newEtcd(ctx, t, filepath.Join(assetsDir, assets.Etcd), dir)
	if err != nil {
		return nil, nil, err
	}
	apiServer, err := newAPIServer(t, filepath.Join(assetsDir, assets.APIServer), dir)
	if err != nil {
		return nil, nil, err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	etcd.Err, apiServer.Err = log, log
	return &envtest.ControlPlane{Etcd: etcd, APIServer: apiServer}, log, err
}

func newEtcd(ctx context.Context, t *tether.Tether, program, dir string) (*envtest.Etcd, error) {
	launcher, err := t.Launcher(program, prelude)
	etcd := &envtest.Etcd{Path: launcher, DataDir: filepath.Join(dir, "etcd"), StartTimeout: startTimeout}
	// A lone member wins its election as soon as it holds one.
	etcd.Configure().Set("heartbeat-interval", "20").Set("election-timeout", "100")
	// Some versions have this flag but leave it out of their help.
	if exec.CommandContext(ctx, program, "--unsafe-no-fsync", "--version").Run() == nil {
		etcd.Configure().Enable("unsafe-no-fsync")
	}
	return etcd, err
}

func newAPIServer(t *tether.Tether, program, dir string) (*envtest.APIServer, error) {
	launcher, err := t.Launcher(program, prelude)
	apiServer := &envtest.APIServer{Path: launcher, CertDir: dir, StartTimeout: startTimeout}
	apiServer.Configure().
		Set("enable-priority-and-fairness", "false").
		// Without these it looks for a default route, which an offline machine lacks.
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none")
	return apiServer, err
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}
