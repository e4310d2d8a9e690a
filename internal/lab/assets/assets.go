// Package assets finds kube-apiserver, etcd and kubectl, and fetches them once if
// the machine has none.
package assets

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// The programs in an assets folder.
const (
	APIServer = "kube-apiserver"
	Etcd      = "etcd"
	Kubectl   = "kubectl"
)

const variable = "KUBEBUILDER_ASSETS"

// A source installs the programs somewhere below scratch, and returns their folder.
type source struct {
	name    string
	install func(ctx context.Context, scratch string) (string, error)
}

// Find returns the folder that holds the programs: $KUBEBUILDER_ASSETS, else the
// user's cache, which it fills from conda-forge or with envtest's download.
func Find(ctx context.Context, progress io.Writer) (string, error) {
	if dir := os.Getenv(variable); dir != "" {
		if err := check(dir, APIServer, Etcd); err != nil {
			return "", fmt.Errorf("%s: %w; correct it, or unset it to have the servers fetched", variable, err)
		}
		return filepath.Abs(dir)
	}
	root, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache folder for the servers: %w; set %s", err, variable)
	}
	return cache{dir: filepath.Join(root, "trellis", "assets"), progress: progress}.get(ctx, sources())
}

func check(dir string, programs ...string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	for _, program := range programs {
		if _, err := exec.LookPath(filepath.Join(dir, program)); err != nil {
			return fmt.Errorf("%s holds no executable %s", dir, program)
		}
	}
	return nil
}

// cache is shared between processes. An install counts only once the link "bin"
// points at it, so nobody sees half of one. It is not moved into place, because
// conda's packages must stay where they were installed.
type cache struct {
	dir      string
	progress io.Writer
}

func (c cache) bin() string { return filepath.Join(c.dir, "bin") }

func (c cache) filled() bool { return check(c.bin(), APIServer, Etcd, Kubectl) == nil }

func (c cache) get(ctx context.Context, sources []source) (string, error) {
	if c.filled() {
		return c.bin(), nil
	}
	defer announce(c.progress, "Fetching kube-apiserver, etcd and kubectl into "+c.dir+" (first run only)")()
	if err := c.fill(ctx, sources); err != nil {
		return "", fmt.Errorf("cannot fetch the servers (set %s to a folder with kube-apiserver and etcd): %w", variable, err)
	}
	return c.bin(), nil
}

func (c cache) fill(ctx context.Context, sources []source) error {
	if err := os.MkdirAll(filepath.Dir(c.dir), 0o750); err != nil {
		return err
	}
	lock := flock.New(c.dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if c.filled() { // by whoever held the lock
		return nil
	}
	var failures error
	for _, from := range sources {
		err := c.install(ctx, from)
		if err == nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		failures = errors.Join(failures, fmt.Errorf("%s: %w", from.name, err), os.RemoveAll(c.dir))
	}
	return failures
}

func (c cache) install(ctx context.Context, from source) error {
	if err := os.RemoveAll(c.dir); err != nil { // an interrupted install
		return err
	}
	if err := os.Mkdir(c.dir, 0o750); err != nil {
		return err
	}
	// A new name each time: an abandoned download may still write to its own.
	scratch, err := os.MkdirTemp(c.dir, "install-")
	if err != nil {
		return err
	}
	dir, err := from.install(ctx, scratch)
	if err != nil {
		return err
	}
	if err := check(dir, APIServer, Etcd, Kubectl); err != nil {
		return err
	}
	return os.Symlink(dir, c.bin())
}

// announce prints the message, and the time taken so far until done is called.
func announce(w io.Writer, message string) (done func()) {
	fmt.Fprintln(w, message)
	start, ticker, stop := time.Now(), time.NewTicker(10*time.Second), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-stop:
				return
			case <-ticker.C:
				fmt.Fprintf(w, "  still fetching (%s)\n", time.Since(start).Round(time.Second))
			}
		}
	}()
	return func() { stop <- struct{}{} }
}
