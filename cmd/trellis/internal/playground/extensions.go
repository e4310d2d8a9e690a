package playground

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/trellis-kit/trellis/internal/redact"
)

const logTailLines = 20

// Extension is a program that takes an extension's usual flags.
type Extension struct {
	Name    string
	Program string
	// Args go before the flags.
	Args []string
}

// SameName reports whether the two would stand for the same extension.
func (e Extension) SameName(other Extension) bool { return e.Name == other.Name }

// withExtensions calls use while the extensions run, and returns once they are gone.
func (p *Playground) withExtensions(ctx context.Context, use func(context.Context, *Playground) error) error {
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	group, ctx := errgroup.WithContext(ctx)
	// All that an extension could save in a graceful stop is about to be removed.
	context.AfterFunc(ctx, p.tether.Cut)
	for _, seed := range p.seeds() {
		for _, extension := range p.opts.Extensions {
			group.Go(func() error { return p.runExtension(ctx, extension, seed) })
		}
	}
	group.Go(func() error {
		defer finish()
		return use(ctx, p)
	})
	err := group.Wait()
	if ended, ok := errors.AsType[*endedError](err); ok {
		fmt.Fprint(p.opts.Progress, LogTail(ended.log))
	}
	return err
}

func (p *Playground) runExtension(ctx context.Context, extension Extension, seed *Seed) error {
	log, err := os.Create(p.tether.Path(extension.Name + "." + seed.Name + ".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := p.tether.Command(extension.Program, slices.Concat(extension.Args, flags(seed))...)
	cmd.Stdout, cmd.Stderr = log, log
	err = cmd.Run()
	switch {
	case ctx.Err() != nil:
		return nil // we killed it
	case cmd.ProcessState == nil:
		return fmt.Errorf("starting %s: %w", extension.Name, err)
	default:
		return &endedError{extension: extension.Name, seed: seed.Name, state: cmd.ProcessState, log: log.Name()}
	}
}

func flags(seed *Seed) []string {
	return []string{
		"--kubeconfig=" + seed.Kubeconfig(),
		"--seed-name=" + seed.Name,
		"--ignore-operation-annotation",
		"--leader-election=false",
		"--metrics-bind-address=0",
		"--health-bind-address=0",
		"--log-format=text",
	}
}

// endedError reports an extension that ended by itself.
type endedError struct {
	extension, seed, log string
	state                *os.ProcessState
}

func (e *endedError) Error() string {
	return fmt.Sprintf("%s ended on %s (%s); the end of its log is above", e.extension, e.seed, e.state)
}

// LogTail returns the last lines of a log, set off for a terminal.
func LogTail(path string) string {
	text, _ := os.ReadFile(path) // an unreadable log reads as empty
	var lines []string
	for line := range strings.Lines(string(text)) {
		lines = append(lines, "  | "+redact.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", " "))+"\n")
	}
	return cmp.Or(strings.Join(lines[max(0, len(lines)-logTailLines):], ""), "  | (empty)\n")
}
