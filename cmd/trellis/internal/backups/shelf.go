package backups

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/bucket"
	"github.com/trellis-kit/trellis/pkg/migration"
)

// lacking follows the cluster's UID in the mark of a backup that lacks something that its objects name.
const lacking = " lacking"

// Retention keeps a backup if either rule does. The zero value keeps all.
type Retention struct {
	// Count is how many of a namespace's backups to keep, the new one included.
	Count int
	// Age is how long to keep each.
	Age time.Duration
}

var agePattern = regexp.MustCompile(`^(\d{1,4})([dw])$`)

// ParseAge reads --keep-for, which also takes days and weeks.
func ParseAge(text string) (time.Duration, error) {
	clean := strings.ToLower(strings.TrimSpace(text))
	age, err := time.ParseDuration(clean)
	if match := agePattern.FindStringSubmatch(clean); match != nil {
		count, _ := strconv.Atoi(match[1])
		age, err = time.Duration(count*map[string]int{"d": 24, "w": 7 * 24}[match[2]])*time.Hour, nil
	}
	switch {
	case err != nil, age <= 0:
		return 0, fmt.Errorf("--keep-for %q is not a length of time; write it as 36h, 30d or 8w", text)
	case strings.HasSuffix(text, "M"), strings.HasSuffix(clean, "m") && age < time.Hour:
		return 0, fmt.Errorf("--keep-for %s would mean minutes; write months in days, such as 180d, and less than an hour in seconds", text)
	}
	return age, nil
}

// shelf is a prefix in a bucket, where each run adds a backup and replaces none.
type shelf struct {
	*bucket.Bucket
	prefix, suffix string
	retention      Retention
}

func (s shelf) put(ctx context.Context, b *migration.Backup, content []byte) (saved Saved, err error) {
	now, mark := time.Now().UTC(), clusterOf(b)
	latest, ok := entryOf(path.Join(s.prefix, mark, b.Namespace(), now.Format(timeLayout)+s.suffix))
	if !ok {
		return saved, fmt.Errorf("the cluster's UID %q cannot be part of a key; back up to a folder", mark)
	}
	if b.Unsettled() != "" {
		if earlier, err := s.before(ctx, latest); err != nil {
			return saved, err
		} else if len(earlier) > 0 {
			return saved, errUnsettled(b, s.URL(earlier[0].key))
		}
	}
	whole := len(b.Missing()) == 0
	if !whole {
		mark += lacking
	}
	if err := s.Put(ctx, latest.key, content, mark); err != nil {
		return saved, err
	}
	if saved.Name = s.URL(latest.key); s.retention != (Retention{}) {
		if saved.Removed, err = s.prune(ctx, latest, whole); err != nil {
			err = fmt.Errorf("the backup is saved, but older ones stay: %w", err)
		}
	}
	return saved, err
}

// before lists the namespace's older backups, newest first. So of two runs at once, neither removes the later's.
func (s shelf) before(ctx context.Context, latest entry) (older []entry, err error) {
	folder := path.Dir(latest.key)
	keys, err := s.List(ctx, folder+"/", maxListed)
	for _, key := range keys {
		if e, ok := entryOf(key); ok && key == folder+"/"+path.Base(key) && e.taken.Before(latest.taken) {
			older = append(older, e)
		}
	}
	slices.SortFunc(older, func(a, b entry) int { return b.taken.Compare(a.taken) })
	return older, err
}

// prune removes the backups that the retention no longer keeps. It runs once the latest has been read back. If that
// lacks a Secret which its objects name, the newest backup that lacks nothing stays too, however old. An object whose
// metadata does not show that this cluster's backups wrote it is neither removed nor counted.
func (s shelf) prune(ctx context.Context, latest entry, haveWhole bool) (removed int, err error) {
	older, err := s.before(ctx, latest)
	if err != nil {
		return 0, err
	}
	kept := 1
	for _, e := range older {
		young := latest.taken.Sub(e.taken) < s.retention.Age
		if young && haveWhole && kept >= s.retention.Count {
			continue
		}
		mark, err := s.Mark(ctx, e.key)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return removed, err
		}
		switch cluster, lacks := strings.CutSuffix(mark, lacking); {
		case cluster != latest.cluster:
		case young, kept < s.retention.Count, !haveWhole && !lacks:
			kept, haveWhole = kept+1, haveWhole || !lacks
		default:
			if err := s.Delete(ctx, e.key); err != nil {
				return removed, err
			}
			removed++
		}
	}
	return removed, nil
}
