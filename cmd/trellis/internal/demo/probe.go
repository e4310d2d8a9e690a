package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const probeInterval = 2 * time.Millisecond

// probe asks DNS the same question again and again, and counts the bad answers.
type probe struct {
	lookup func(context.Context) ([]string, error)
	want   []string
	// alert is told of each bad answer that differs from the answer before it.
	alert func(problem string)

	asked, wrong, missing int
	lastProblem           string
}

// during probes from before work begins until after it has ended.
func (p *probe) during(ctx context.Context, work func() error) error {
	p.ask(ctx)
	done := make(chan error)
	go func() { done <- work() }()
	ticker := time.NewTicker(probeInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			p.ask(ctx)
		case err := <-done:
			p.ask(ctx)
			return errors.Join(err, p.verdict())
		}
	}
}

func (p *probe) ask(ctx context.Context) {
	got, err := p.lookup(ctx)
	if ctx.Err() != nil {
		return
	}
	p.asked++
	var problem string
	switch {
	case err != nil:
		p.missing++
		problem = "no answer: " + err.Error()
	case len(got) == 0:
		p.missing++
		problem = "missing answer"
	case !slices.Equal(got, p.want):
		p.wrong++
		problem = fmt.Sprint("wrong answer: ", got)
	}
	if problem != "" && problem != p.lastProblem {
		p.alert(problem)
	}
	p.lastProblem = problem
}

func (p *probe) verdict() error {
	if p.wrong+p.missing > 0 {
		return fmt.Errorf("of %d DNS answers during the move, %d were wrong and %d were missing", p.asked, p.wrong, p.missing)
	}
	return nil
}
