package backend

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trellis-kit/trellis/internal/dns/record"
)

// zoneListLifetime is how long it takes to notice a new zone that suits a name better than a known one.
const zoneListLifetime = time.Minute

// ZoneList chooses zones for a service that can list them, and remembers the list.
type ZoneList struct {
	List func(context.Context) ([]Zone, error)

	mu     sync.Mutex
	zones  []Zone
	listed time.Time
}

// Find answers queries whose Wanted, if any, is a zone's name. It lists at most once, and always before it says no.
func (l *ZoneList) Find(ctx context.Context, queries []ZoneQuery) ([]ZoneAnswer, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	answers := l.answer(queries)
	failed := slices.ContainsFunc(answers, func(a ZoneAnswer) bool { return a.Err != nil })
	if len(queries) == 0 || (!failed && time.Since(l.listed) < zoneListLifetime) {
		return answers, nil
	}
	zones, err := l.List(ctx)
	if err != nil {
		return nil, err
	}
	l.zones, l.listed = zones, time.Now()
	return l.answer(queries), nil
}

// Forget makes the next Find list again.
func (l *ZoneList) Forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listed = time.Time{}
}

// Recheck lists the zones anew, and fails with NoZone if this one is no longer among them.
func (l *ZoneList) Recheck(ctx context.Context, zone Zone) error {
	l.Forget()
	answers, err := l.Find(ctx, []ZoneQuery{{Name: zone.Name, Wanted: zone.Name}})
	if err != nil {
		return err
	}
	return answers[0].Err
}

func (l *ZoneList) answer(queries []ZoneQuery) []ZoneAnswer {
	answers := make([]ZoneAnswer, len(queries))
	for i, query := range queries {
		answers[i].Zone, answers[i].Err = l.choose(query)
	}
	return answers
}

// choose takes the named zone, else the last one, else the one with the longest name. For a delegation, the zone
// of its own name comes last.
func (l *ZoneList) choose(query ZoneQuery) (Zone, error) {
	named, err := NamedZone(query)
	if err != nil {
		return Zone{}, err
	}
	rank := func(zone Zone) int {
		if query.Type == record.NS && zone.Name == query.Name {
			return 0
		}
		return len(zone.Name)
	}
	var best []Zone
	for _, zone := range l.zones {
		switch {
		case !record.Within(query.Name, zone.Name), named != "" && zone.Name != named:
		case zone.ID == query.Last && rank(zone) > 0:
			return zone, nil
		case len(best) == 0 || rank(zone) > rank(best[0]):
			best = []Zone{zone}
		case zone.Name == best[0].Name:
			best = append(best, zone)
		}
	}
	switch {
	case len(best) == 1:
		return best[0], nil
	case len(best) > 1:
		return Zone{}, NoZone.Errorf(Misconfigured, "%d zones are named %s, among them %s and %s; set spec.zone to the ID of the right one",
			len(best), best[0].Name, best[0].ID, best[1].ID)
	case named != "":
		return Zone{}, NoZone.Errorf(Misconfigured, "spec.zone %s is not a zone that these credentials see; correct it, or create the zone", named)
	}
	return Zone{}, NoZone.Errorf(Misconfigured, "spec.name %s is in no zone that these credentials see; correct it, or create the zone", query.Name)
}

// NamedZone returns the canonical form of a query's Wanted, or "" if it has none.
func NamedZone(query ZoneQuery) (string, error) {
	if strings.TrimSpace(query.Wanted) == "" {
		return "", nil
	}
	named, err := record.Name(query.Wanted)
	if err != nil {
		return "", NoZone.Errorf(Misconfigured, "spec.zone %w", err)
	}
	if !record.Within(query.Name, named) {
		return "", OutsideZone(query.Name, named, "spec.zone")
	}
	return named, nil
}
