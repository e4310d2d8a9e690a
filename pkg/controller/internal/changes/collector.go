// Package changes gathers what one call reports or writes, and puts that into words that hold no credentials.
package changes

import (
	"context"
	"slices"
	"sync"

	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/internal/writes"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// Collector has the changes of one call. It is safe for concurrent use.
type Collector struct {
	Mask *redact.Mask

	log *writes.Log

	mu       sync.Mutex
	reported []actuator.Change
	late     func([]actuator.Change)
}

// Watch returns a context whose writes to Kubernetes count as changes.
func (c *Collector) Watch(ctx context.Context, log *writes.Log) context.Context {
	c.log, log.OnSecret = log, c.Mask.Learn
	return log.Into(ctx)
}

// Add is actuator.Report.
func (c *Collector) Add(changes ...actuator.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.late != nil {
		c.late(c.masked(slices.Clone(changes)))
	} else {
		c.reported = append(c.reported, changes...)
	}
}

// Close returns the changes so far. Any more, from a call that was given up on, go to late.
func (c *Collector) Close(late func([]actuator.Change)) []actuator.Change {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.late = late
	changes := c.reported
	if c.log != nil {
		for _, w := range c.log.Writes() {
			if change, differs := describe(w, c.Mask); differs {
				changes = append(changes, change)
			}
		}
	}
	return c.masked(changes)
}

func (c *Collector) masked(changes []actuator.Change) []actuator.Change {
	for i := range changes {
		for _, text := range []*string{&changes[i].Target, &changes[i].Before, &changes[i].After, &changes[i].Disruption} {
			*text = c.Mask.Apply(*text)
		}
	}
	return changes
}
