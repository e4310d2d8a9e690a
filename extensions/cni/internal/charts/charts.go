// Package charts fetches Helm charts from the repositories that the operator names, and keeps them in memory.
package charts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/Masterminds/semver/v3"
	"golang.org/x/sync/singleflight"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/utils/lru"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	fetchTimeout = time.Minute
	// keptArchives of about 200 KiB each are cached for a repository.
	keptArchives = 32
)

var errNotFound = errors.New("the repository does not have it; choose a version that it has, or have the operator add this one")

// source is one kind of repository.
type source interface {
	versions(ctx context.Context, name string) ([]string, error)
	archive(ctx context.Context, name string, version *semver.Version) ([]byte, error)
}

// Repository is safe for concurrent use. A method that has to ask it names it as the backend of the call.
type Repository struct {
	// address has no credentials, since it appears in status.
	address  string
	source   source
	archives *lru.Cache
	fetches  singleflight.Group
}

// NewRepository takes an http, https or oci URL. plainHTTP turns TLS off for an OCI registry.
func NewRepository(address string, plainHTTP bool) (*Repository, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" && parsed.Scheme != "oci" {
		return nil, errors.New("a repository's URL must begin with https://, http:// or oci://")
	}
	user := parsed.User
	parsed.User = nil
	r := &Repository{source: httpSource{base: parsed, user: user}, archives: lru.New(keptArchives)}
	r.address = (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
	if parsed.Scheme == "oci" {
		r.source = ociSource{base: parsed, user: user, plainHTTP: plainHTTP || isLoopback(parsed.Hostname())}
	}
	return r, nil
}

// Newest returns the highest version of a chart that is no pre-release, and that check accepts.
func (r *Repository) Newest(ctx context.Context, name string, check func(*semver.Version) error) (*semver.Version, error) {
	if err := actuator.UseBackend(ctx, r.address); err != nil {
		return nil, err
	}
	listed, err := share(ctx, &r.fetches, name, func(ctx context.Context) ([]string, error) { return r.source.versions(ctx, name) })
	if err != nil {
		return nil, fmt.Errorf("the versions of chart %s cannot be had from %s: %w", name, r.address, err)
	}
	var newest *semver.Version
	for _, text := range listed {
		version, err := semver.NewVersion(text)
		if err == nil && version.Prerelease() == "" && check(version) == nil && (newest == nil || version.GreaterThan(newest)) {
			newest = version
		}
	}
	if newest == nil {
		return nil, fmt.Errorf("a supported version of chart %s cannot be had from %s: %w", name, r.address, errNotFound)
	}
	return newest, nil
}

// Chart returns a new copy of a chart, since Helm changes those that it is given. A version is fetched once.
func (r *Repository) Chart(ctx context.Context, name string, version *semver.Version) (*chart.Chart, error) {
	key := name + " " + version.String()
	if _, kept := r.archives.Get(key); !kept {
		if err := actuator.UseBackend(ctx, r.address); err != nil {
			return nil, err
		}
	}
	archive, err := share(ctx, &r.fetches, key, func(ctx context.Context) ([]byte, error) {
		if kept, found := r.archives.Get(key); found {
			return kept.([]byte), nil
		}
		archive, err := r.source.archive(ctx, name, version)
		if err == nil {
			err = checkArchive(archive, version)
		}
		if err == nil {
			r.archives.Add(key, archive)
		}
		return archive, err
	})
	if err != nil {
		return nil, fmt.Errorf("chart %s cannot be had from %s: %w", key, r.address, err)
	}
	return loader.LoadArchive(bytes.NewReader(archive))
}

// checkArchive also refuses a chart of another version, which every pass would try to upgrade.
func checkArchive(archive []byte, version *semver.Version) error {
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return fmt.Errorf("the download is not a chart: %w", err)
	}
	if !isVersion(loaded.Metadata.Version, version) {
		return fmt.Errorf("the download is version %s", loaded.Metadata.Version)
	}
	return nil
}

func isVersion(text string, version *semver.Version) bool {
	parsed, err := semver.NewVersion(text)
	return err == nil && parsed.Equal(version)
}

// share makes callers with the same key wait for one fetch, which none of them can cancel for the others.
func share[T any](ctx context.Context, group *singleflight.Group, key string, fetch func(context.Context) (T, error)) (T, error) {
	results := group.DoChan(key, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
		defer cancel()
		return fetch(ctx)
	})
	select {
	case result := <-results:
		return result.Val.(T), result.Err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
