package assets

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// kubernetesVersion is the newest series that both sources offer.
const kubernetesVersion = "1.34"

func sources() []source {
	download := envtestDownload(envtest.DefaultBinaryAssetsIndexURL)
	if micromamba, err := exec.LookPath("micromamba"); err == nil {
		return []source{condaForge(micromamba), download}
	}
	return []source{download}
}

func condaForge(micromamba string) source {
	return source{name: "micromamba", install: func(ctx context.Context, scratch string) (string, error) {
		prefix := filepath.Join(scratch, "conda")
		output, err := exec.CommandContext(ctx, micromamba, "create", "--yes", "--quiet", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge",
			"kubernetes-server="+kubernetesVersion, "kubernetes-client="+kubernetesVersion, "etcd").CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("%w: %s", err, bytes.Join(bytes.Fields(output), []byte(" ")))
		}
		return filepath.Join(prefix, "bin"), nil
	}}
}

func envtestDownload(indexURL string) source {
	return source{name: "envtest's download", install: func(ctx context.Context, scratch string) (string, error) {
		env := &envtest.Environment{
			UseExistingCluster:           new(false),
			DownloadBinaryAssets:         true,
			DownloadBinaryAssetsVersion:  kubernetesVersion,
			DownloadBinaryAssetsIndexURL: indexURL,
			BinaryAssetsDirectory:        scratch,
		}
		// envtest downloads only as the first step of Start, which takes no context.
		// An etcd that prints its version and exits ends Start right after that step.
		etcd := &envtest.Etcd{DataDir: filepath.Join(scratch, "unused")}
		etcd.Configure().Enable("version")
		env.ControlPlane.Etcd = etcd
		ended := make(chan error, 1)
		go func() {
			_, err := env.Start()
			ended <- err
		}()
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case err := <-ended:
			if etcd.Path == "" {
				return "", err
			}
			return filepath.Dir(etcd.Path), nil
		}
	}}
}
