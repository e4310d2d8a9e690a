package demo

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"sync"
	"time"
)

const stepTimeout = 2 * time.Minute

// narrator numbers the steps, paces them, and keeps concurrent lines apart.
type narrator struct {
	pace  *bufio.Reader
	steps int

	mu  sync.Mutex
	out io.Writer
}

func newNarrator(opts Options) *narrator {
	n := &narrator{out: opts.Out}
	if opts.Pace != nil {
		n.pace = bufio.NewReader(opts.Pace)
	}
	return n
}

func (n *narrator) print(text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	fmt.Fprint(n.out, text)
}

func (n *narrator) say(where, format string, args ...any) {
	n.print(fmt.Sprintf("   %-7s %s\n", where, fmt.Sprintf(format, args...)))
}

func (n *narrator) step(ctx context.Context, title string, do func(context.Context) error) error {
	n.steps++
	n.print(fmt.Sprintf("\n%d. %s\n", n.steps, title))
	if err := n.awaitEnter(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if err := do(ctx); err != nil {
		return fmt.Errorf("step %d failed: %w", n.steps, err)
	}
	return nil
}

func (n *narrator) awaitEnter(ctx context.Context) error {
	if n.pace == nil {
		return nil
	}
	n.print("   (press Enter)\n")
	entered := make(chan struct{})
	go func() {
		_, _ = n.pace.ReadString('\n') // at the end of the input, the story runs on
		close(entered)
	}()
	select {
	case <-entered:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
