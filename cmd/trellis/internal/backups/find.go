package backups

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/trellis-kit/trellis/cmd/trellis/internal/bucket"
	"github.com/trellis-kit/trellis/internal/phrase"
)

const maxListed = 500_000

// store is the file system or a bucket. Keys have forward slashes.
type store interface {
	URL(key string) string
	Get(ctx context.Context, key string) (io.ReadCloser, error)
}

type disk struct{}

func (disk) URL(key string) string { return filepath.FromSlash(key) }

func (disk) Get(_ context.Context, key string) (io.ReadCloser, error) {
	file, err := os.Open(filepath.FromSlash(key))
	if err != nil {
		return nil, fmt.Errorf(`%w; give a file that "trellis backup" has written`, err)
	}
	return file, nil
}

// find returns the keys of the backups at a location, and the names in a folder that it has passed over.
func find(ctx context.Context, location string) (s store, keys, passed []string, err error) {
	if bucket.IsURL(location) {
		return findInBucket(ctx, location)
	}
	if err := checkScheme(location); err != nil {
		return nil, nil, nil, err
	}
	if info, err := os.Stat(location); err != nil || !info.IsDir() {
		return disk{}, []string{filepath.ToSlash(location)}, nil, nil //nolint:nilerr // Opening it says what is wrong.
	}
	folder, err := filepath.Abs(location) // A copy of a bucket has the cluster and the namespace in its path.
	if err == nil {
		keys, err = walk(folder, 3)
	}
	if err != nil {
		return nil, nil, nil, fmt.Errorf("%s cannot be read: %w", location, err)
	}
	keys, passed, err = choose(disk{}, strings.TrimSuffix(filepath.ToSlash(folder), "/")+"/", keys)
	return disk{}, keys, passed, err
}

var schemePattern = regexp.MustCompile(`(?i)^([a-z][a-z0-9+]+)://|^(s3):`)

func checkScheme(location string) error {
	if scheme := schemePattern.FindString(location); scheme != "" {
		return fmt.Errorf("%s is not a place for backups; give a file, a folder or s3://BUCKET/PREFIX, with the store's address in AWS_ENDPOINT_URL", scheme)
	}
	return nil
}

// walk lists the files down to a depth, and leaves out hidden ones, which drafts are.
func walk(folder string, depth int) (keys []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		switch info, err := os.Stat(name); {
		case strings.HasPrefix(entry.Name(), "."):
		case err != nil || info.Mode().IsRegular():
			keys = append(keys, filepath.ToSlash(name))
		case info.IsDir() && depth > 1:
			below, err := walk(name, depth-1)
			if err != nil && entry.Name() != "lost+found" {
				return nil, err
			}
			keys = append(keys, below...)
		}
	}
	return keys, err
}

func findInBucket(ctx context.Context, location string) (s store, keys, passed []string, err error) {
	b, key, err := bucket.Open(ctx, location)
	if err != nil {
		return nil, nil, nil, err
	}
	if looksLikeFile(key) { // One object can be read without the right to list.
		body, err := b.Get(ctx, key)
		if err == nil {
			return b, []string{key}, nil, body.Close()
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, nil, err
		}
	}
	if keys, err = b.List(ctx, key, maxListed); err != nil {
		return nil, nil, nil, err
	}
	if slices.Contains(keys, key) {
		return b, []string{key}, nil, nil
	}
	keys, passed, err = choose(b, strings.TrimPrefix(key+"/", "/"), keys)
	return b, keys, passed, err
}

// fileNamePattern takes in formats that are only named, so that no backup is left out in silence.
var fileNamePattern = regexp.MustCompile(`(?i)\.(ya?ml|json|age|gz|tgz|zst|xz|bz2|zip|tar|gpg|asc|enc)$`)

func looksLikeFile(key string) bool { return fileNamePattern.MatchString(key) }

// choose picks a folder's own files, and of a bucket's layout the newest backup of each namespace.
func choose(s store, folder string, all []string) (keys, passed []string, err error) {
	newest, clusters := map[string]entry{}, map[string]time.Time{}
	for _, key := range all {
		name, inside := strings.CutPrefix(key, folder)
		switch e, laidOut := entryOf(key); {
		case !inside, name == "", strings.HasPrefix(path.Base(name), "."):
		case laidOut && strings.Count(name, "/") <= 2:
			if e.taken.After(newest[e.namespace].taken) {
				newest[e.namespace] = e
			}
			if e.taken.After(clusters[e.clusterFolder()]) {
				clusters[e.clusterFolder()] = e.taken
			}
		case !strings.Contains(name, "/") && looksLikeFile(name):
			keys = append(keys, key)
		default:
			passed = append(passed, strings.SplitAfter(name, "/")[0])
		}
	}
	if len(clusters) > 1 {
		var choices []string
		for _, cluster := range slices.Sorted(maps.Keys(clusters)) {
			choices = append(choices, fmt.Sprintf("%s (last backup %s)", s.URL(cluster), clusters[cluster].Format(time.RFC3339)))
		}
		return nil, nil, fmt.Errorf("%s holds the backups of %d clusters; give one of %s", s.URL(folder), len(clusters), strings.Join(choices, ", "))
	}
	for _, namespace := range slices.Sorted(maps.Keys(newest)) {
		keys = append(keys, newest[namespace].key)
	}
	if passed = slices.Compact(passed); len(keys) == 0 && len(passed) > 0 {
		return nil, nil, fmt.Errorf(`%s holds no backup, only %s; give what "trellis backup" got as -o, or a file`, s.URL(folder), few(passed))
	} else if len(keys) == 0 {
		return nil, nil, fmt.Errorf(`%s holds no backup; give what "trellis backup" got as -o`, s.URL(folder))
	}
	return keys, passed, nil
}

func few(names []string) string { return phrase.FirstFew(names, 5) }
