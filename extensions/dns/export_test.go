package dns

import "github.com/trellis-kit/trellis/extensions/dns/internal/updater"

// Actuator is the extension's actuator, for tests that call it without a controller.
type Actuator = recordActuator

// NewActuator returns an actuator as Register makes it from its flags.
func NewActuator(markers, adoptUnmarked bool, providers ...Provider) *Actuator {
	return newActuator(policy{markers: markers, adoptUnmarked: adoptUnmarked, registry: defaultRegistry}, providers)
}

// LookForEntries stands for the flags --external-dns-txt-*.
func (a *Actuator) LookForEntries(registry updater.Registry) { a.registry = registry }
