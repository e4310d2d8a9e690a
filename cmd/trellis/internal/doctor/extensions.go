package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/board"
	"github.com/trellis-kit/trellis/internal/lab/tether"
	"github.com/trellis-kit/trellis/internal/presence"
)

func (d *Doctor) leases(context.Context) (findings []Finding, _ error) {
	for _, e := range d.Board.Census.Extensions {
		if !e.Live {
			findings = append(findings, Finding{
				fmt.Sprintf("The extension %s is not running: its Lease %s was last renewed %s ago.", e.Name, e.Lease, board.Age(e.Renewed)),
				"Start it again. If it is gone for good: kubectl delete lease " + tether.Quote(e.Lease.Name) + d.Session.FlagsIn(e.Lease.Namespace),
			})
		}
	}
	return findings, d.Board.CensusErr
}

func (d *Doctor) unserved(context.Context) (findings []Finding, _ error) {
	rows := d.rows(func(s board.Subject) bool {
		return slices.Contains([]board.Trouble{board.NotServed, board.NotPickedUp, board.ExtensionDown}, s.Row.Trouble)
	})
	for _, group := range board.ByCause(rows) {
		findings = append(findings, Finding{
			"Nothing works on " + some(group) + ": " + group[0].Cause + ".",
			"Correct the objects, or run an extension for them. " + d.served(group[0].Kind),
		})
	}
	if len(d.Board.Hidden) > 0 {
		return findings, fmt.Errorf("you may not list %s", strings.Join(d.Board.Hidden, ", "))
	}
	return findings, d.Board.CensusErr
}

func (d *Doctor) served(kind string) string {
	var types []string
	for _, e := range d.Board.Census.Extensions {
		for _, s := range e.Serves {
			if e.Live && s.Kind == kind {
				types = append(types, s.Types...)
			}
		}
	}
	if slices.Sort(types); len(types) == 0 {
		return ""
	}
	return "The types served here are " + strings.Join(slices.Compact(types), ", ") + "."
}

func (d *Doctor) overlaps(context.Context) (findings []Finding, _ error) {
	live := slices.DeleteFunc(slices.Clone(d.Board.Census.Extensions), func(e presence.Extension) bool { return !e.Live })
	for i, one := range live {
		for _, other := range live[i+1:] {
			if shared := sharedWork(one, other); len(shared) > 0 {
				findings = append(findings, Finding{
					fmt.Sprintf("%s (Lease %s) and %s (Lease %s) both serve %s.", one.Name, one.Lease, other.Name, other.Lease, strings.Join(shared, "; ")),
					"Stop one of them, or set them apart with --types, --extension-classes or --worker-name.",
				})
			}
		}
	}
	return findings, d.Board.CensusErr
}

func sharedWork(one, other presence.Extension) (shared []string) {
	for _, a := range one.Serves {
		for _, b := range other.Serves {
			apart := a.Group != b.Group || a.Kind != b.Kind || a.Shard != b.Shard || len(common(a.Classes, b.Classes)) == 0 ||
				a.Namespace != "" && b.Namespace != "" && a.Namespace != b.Namespace
			switch types := common(a.Types, b.Types); {
			case apart:
			case len(a.Types) == 0, len(b.Types) == 0:
				shared = append(shared, "the kind "+a.Kind)
			case len(types) > 0:
				shared = append(shared, "the kind "+a.Kind+" of type "+strings.Join(types, ", "))
			}
		}
	}
	return shared
}

func common[T comparable](a, b []T) []T {
	return slices.DeleteFunc(slices.Clone(a), func(item T) bool { return !slices.Contains(b, item) })
}

func (d *Doctor) backends(context.Context) (findings []Finding, _ error) {
	for _, e := range d.Board.Census.Extensions {
		for _, outage := range e.Down {
			if e.Live {
				findings = append(findings, Finding{
					fmt.Sprintf("The %s backend %s has not answered %s for %s.", outage.Type, outage.Address, e.Name, board.Age(outage.Since)),
					"Bring it back, or check the network on the way. See what uses it with: trellis status -A --failing" + d.Session.FlagsIn(""),
				})
			}
		}
	}
	return findings, d.Board.CensusErr
}
