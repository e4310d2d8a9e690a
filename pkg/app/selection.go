package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
)

// selectServed applies --controllers, --disable-controllers and --types.
func (a *App) selectServed() error {
	if err := a.checkSelection(); err != nil {
		return err
	}
	hadWork := len(a.served) > 0
	a.served = slices.DeleteFunc(a.served, func(s *served) bool {
		return !a.settings.enables(s.names()...) || !s.narrow(a.settings.types)
	})
	if len(a.served) > 0 || len(a.setups) > 0 {
		return nil
	} else if hadWork {
		return errors.New("--controllers, --disable-controllers and --types leave nothing to run")
	}
	return errors.New("nothing to run; call app.Serve before Main")
}

func (a *App) checkSelection() error {
	// Gardener's charts name its health controller, whose work each of ours does itself.
	names, aliases, types := []string{heartbeatName}, []string{"healthcheck"}, []string(nil)
	servesAnyType := false
	for _, s := range a.served {
		if slices.Contains(names, s.opts.Name) {
			return fmt.Errorf("two controllers are named %s; give each its own Options.Name", s.opts.Name)
		}
		for _, name := range s.names() {
			if ptr.Deref(a.settings.workersOf[name], 0) < 0 {
				return fmt.Errorf("--%s-%s must be at least 1", name, flagWorkers)
			}
		}
		names, aliases, types = append(names, s.opts.Name), append(aliases, s.opts.Aliases...), append(types, s.opts.Types...)
		servesAnyType = servesAnyType || len(s.opts.Types) == 0
	}
	if servesAnyType {
		types = a.settings.types
	}
	names = slices.Compact(slices.Sorted(slices.Values(append(names, aliases...))))
	return cmp.Or(
		oneOf("controllers", a.settings.controllers, append(names, "*")),
		oneOf("disable-controllers", a.settings.disabled, names),
		oneOf("types", a.settings.types, types),
	)
}

// narrow reports whether any of the controller's types is left.
func (s *served) narrow(types []string) bool {
	if len(types) == 0 {
		return true
	}
	s.opts.Types = slices.DeleteFunc(slices.Clone(types), func(specType string) bool {
		return len(s.opts.Types) > 0 && !slices.Contains(s.opts.Types, specType)
	})
	return len(s.opts.Types) > 0
}
