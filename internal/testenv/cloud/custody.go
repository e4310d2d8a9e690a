package cloud

import (
	"fmt"
	"slices"
)

// firstSerial does not survive a trip through a float.
const firstSerial = 1<<53 + 1

// custody is who may act on a resource that moves between seeds.
type custody struct {
	// seed is empty between a Migrate and a Restore.
	seed string
	// serial rises with each Migrate and Restore, so only the very last state has it.
	serial int64
}

// handOver answers a call that names its seed, and notes it if a move should have made it impossible.
func (c *Cloud) handOver(call Call) Reply {
	held, known := c.custody[call.Name]
	violation := func(what string) Reply {
		namespace := namespaceOf(call.Name)
		c.violations[namespace] = append(c.violations[namespace], fmt.Sprintf("%s of %s in %s: %s", call.Method, call.Name, call.Seed, what))
		return Reply{}
	}
	switch {
	case call.Method == "Delete": //nolint:usestdlibvars // Not the HTTP method.
		return violation("destroyed")
	case call.Method == "Migrate" && held.seed != call.Seed:
		return Reply{}
	case !known:
		held = custody{call.Seed, firstSerial}
	case held.seed != call.Seed && (held.seed != "" || call.Method != "Restore"):
		return violation("managed by " + held.seed)
	case call.Serial != held.serial:
		return violation(fmt.Sprintf("state %d, where %d is the last", call.Serial, held.serial))
	case call.Method == "Migrate":
		held = custody{"", held.serial + 2}
	case call.Method == "Restore":
		held = custody{call.Seed, held.serial + 2}
	}
	c.custody[call.Name] = held
	return Reply{Serial: held.serial}
}

// Orphan stands for the death of the seed that made a resource.
func (c *Cloud) Orphan(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.custody[name] = custody{serial: max(c.custody[name].serial, firstSerial)}
}

// Manager returns the seed that may act on a resource, if any.
func (c *Cloud) Manager(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.custody[name].seed
}

// Violations describes the calls in a namespace that came out of turn, had stale state or would have destroyed something.
func (c *Cloud) Violations(namespace string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.violations[namespace])
}
