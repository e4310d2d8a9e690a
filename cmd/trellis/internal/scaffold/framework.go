package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

const (
	frameworkModule = "github.com/trellis-kit/trellis"
	// minimumGo is raised by "go mod tidy" to what the release needs.
	minimumGo = "1.26"
)

// Framework is the Trellis that a provider is built against. The zero value is the latest release.
type Framework struct {
	// Checkout is the absolute path of a local copy.
	Checkout string
	// Version is a published one.
	Version string
}

// FindFramework returns the given checkout; without one, this binary's own release or the checkout it came from.
func FindFramework(checkout string) (Framework, error) {
	if checkout != "" {
		path, err := filepath.Abs(checkout)
		if err == nil && !isCheckout(path) {
			err = fmt.Errorf("--framework-path %s is not a checkout of Trellis; give the folder that holds the go.mod of %s", checkout, frameworkModule)
		}
		return Framework{Checkout: path}, err
	}
	if info, ok := debug.ReadBuildInfo(); ok && isPublished(info.Main) {
		return Framework{Version: info.Main.Version}, nil
	}
	_, source, _, _ := runtime.Caller(0)
	binary, _ := os.Executable()
	return Framework{Checkout: cmp.Or(checkoutAbove(source), checkoutAbove(binary))}, nil
}

// isPublished tells a module that Go has downloaded, or a clean checkout of a tag, from any other working copy.
func isPublished(main debug.Module) bool {
	tagged := semver.IsValid(main.Version) && semver.Build(main.Version) == "" && !module.IsPseudoVersion(main.Version)
	return main.Replace == nil && (main.Sum != "" || tagged)
}

func checkoutAbove(path string) string {
	for ; filepath.IsAbs(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
		if isCheckout(path) {
			return path
		}
	}
	return ""
}

func isCheckout(dir string) bool {
	content, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	return err == nil && modfile.ModulePath(content) == frameworkModule
}

func (f Framework) String() string {
	if f.Checkout != "" {
		return "the checkout " + f.Checkout
	}
	return "Trellis " + cmp.Or(f.Version, "in its latest release")
}

// moduleFiles require only Trellis. [Resolve] adds what the provider imports, in the versions that Trellis has.
func (f Framework) moduleFiles(modulePath string) (Files, error) {
	text := fmt.Appendf(nil, "module %s\n\ngo %s\n", modulePath, minimumGo)
	if f.Checkout == "" {
		if f.Version != "" {
			text = fmt.Appendf(text, "\nrequire %s %s\n", frameworkModule, f.Version)
		}
		return Files{"go.mod": text}, nil
	}
	sums, err := os.ReadFile(filepath.Join(f.Checkout, "go.sum"))
	if err != nil {
		return nil, fmt.Errorf("the checkout cannot be used: %w", err)
	}
	text = fmt.Appendf(text, "\nrequire %s v0.0.0\n\nreplace %[1]s => %s\n", frameworkModule, modfile.AutoQuote(f.Checkout))
	return Files{"go.mod": text, "go.sum": sums}, nil
}

// Resolve tidies a written module, which downloads what Go's cache lacks. Tidying also asks for what only the tests of
// dependencies import, and an author who is offline can do without that. So it is the listing that must succeed.
func Resolve(ctx context.Context, dir string) error {
	var output bytes.Buffer
	run := func(args ...string) error {
		cmd := exec.CommandContext(ctx, "go", args...)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "GOWORK=off"), &output
		return cmd.Run()
	}
	err := run("mod", "tidy", "-e")
	lines := strings.Split(strings.TrimSpace(output.String()), "\n")
	if err == nil {
		err = run("list", "-deps", "-test", "./...")
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf(`the files are written, but "go mod tidy" failed in %s (%s); run it again there, or remove the folder and use --framework-path`,
		dir, cmp.Or(strings.TrimSpace(lines[len(lines)-1]), err.Error()))
}
