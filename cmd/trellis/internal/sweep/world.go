package sweep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/trellis-kit/trellis/internal/lab/tether"
	"github.com/trellis-kit/trellis/internal/redact"
)

const (
	// The outside world may lag behind, and a look can fall into the middle of a resync. So a difference is looked at again.
	looks       = 5
	lookAgainIn = 400 * time.Millisecond

	maxObserved = 16 << 20
)

// world is what exists outside the cluster, sorted. Two things can have the same line.
type world []string

// without returns the things that the other world lacks. A line that this world has twice and the other once is kept
// once.
func (w world) without(other world) (rest world) {
	counts := map[string]int{}
	for _, thing := range other {
		counts[thing]++
	}
	for _, thing := range w {
		if counts[thing]--; counts[thing] < 0 {
			rest = append(rest, thing)
		}
	}
	return rest
}

// departure compares a world with those of two rehearsals. Things in which these differ, such as IDs that a cloud
// hands out, are only counted.
func (w world) departure(first, second world) error {
	certain := first.without(first.without(second))
	switch missing := certain.without(w); {
	case len(w) > max(len(first), len(second)):
		return broken(noLeak, "It has made more things than it does without a fault.",
			"Look a thing up by a name or tag that comes from the object, before making it.", w.without(certain)...)
	case len(missing) > 0 || len(w) < min(len(first), len(second)):
		return broken(trueStatus, "It reported success, and things are missing that it makes without a fault.",
			"After a restart, do all of an unfinished operation again.", first.without(w)...)
	}
	return nil
}

// observe returns an empty world if there is no command.
func (s *sweep) observe(ctx context.Context) (seen world, err error) {
	if s.Observe == "" {
		return nil, nil
	}
	t, err := tether.New()
	if err != nil {
		return nil, err
	}
	defer t.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, s.Patience, fmt.Errorf("it has not ended within --patience=%s", s.Patience))
	defer cancel()
	defer context.AfterFunc(ctx, t.Cut)()
	var stdout, stderr bounded
	cmd := t.Command("sh", "-c", s.Observe)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), "KUBECONFIG="+s.Kubeconfig), &stdout, &stderr, outputPatience
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("--observe failed (%w), and said %q; it must end with 0 also when nothing exists",
			errors.Join(context.Cause(ctx), stdout.err, err), redact.Truncate(strings.TrimSpace(stderr.text.String()), maxLine))
	}
	for line := range strings.Lines(stdout.text.String()) {
		if line = strings.TrimSpace(line); line != "" {
			seen = append(seen, line)
		}
	}
	slices.Sort(seen)
	return seen, nil
}

// expect returns nil once the judge has nothing against the world, or else what the judge said last.
func (s *sweep) expect(ctx context.Context, judge func(world) error) error {
	for look := 1; ; look++ {
		seen, err := s.observe(ctx)
		if err != nil {
			return err
		}
		if err = judge(seen); err == nil || look == looks {
			return err
		}
		if err := pause(ctx, lookAgainIn); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}

// bounded takes a command's output up to a limit.
type bounded struct {
	text bytes.Buffer
	err  error
}

func (b *bounded) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > maxObserved {
		b.err = fmt.Errorf("it has printed more than the limit of %d MiB", maxObserved>>20)
		return 0, b.err
	}
	return b.text.Write(data)
}
