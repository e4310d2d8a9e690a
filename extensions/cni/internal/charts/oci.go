package charts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	helmregistry "helm.sh/helm/v4/pkg/registry"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/trellis-kit/trellis/internal/spans"
)

const maxTags = 100_000

// ociSource is a path in a registry, below which each chart has a repository of its name. Helm's own client for
// it takes no context, and does not list tags that begin with v, as Calico's and Flannel's do.
type ociSource struct {
	base      *url.URL
	user      *url.Userinfo
	plainHTTP bool
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

func (s ociSource) versions(ctx context.Context, name string) ([]string, error) {
	return firstFound(s.repositories(name), func(repository *remote.Repository) (tags []string, _ error) {
		err := repository.Tags(ctx, "", func(page []string) error {
			if tags = append(tags, page...); len(tags) > maxTags {
				return fmt.Errorf("the registry lists more tags than the limit of %d; use a repository that holds only the chart", maxTags)
			}
			return nil
		})
		return tags, err
	})
}

func (s ociSource) archive(ctx context.Context, name string, version *semver.Version) ([]byte, error) {
	tag := strings.ReplaceAll(version.String(), "+", "_")
	return firstFound(s.repositories(name), func(repository *remote.Repository) ([]byte, error) {
		return firstFound([]string{tag, "v" + tag}, func(tag string) ([]byte, error) { return pull(ctx, repository, tag) })
	})
}

// repositories also has the URL itself if it ends in the chart's name, as those for "helm install" do.
func (s ociSource) repositories(name string) []*remote.Repository {
	password, _ := s.user.Password()
	client := &auth.Client{
		Client:     &http.Client{Transport: spans.Transport(http.DefaultTransport)},
		Cache:      auth.NewCache(),
		Credential: auth.StaticCredential(s.base.Host, auth.Credential{Username: s.user.Username(), Password: password}),
	}
	at := func(place string) *remote.Repository {
		return &remote.Repository{Client: client, PlainHTTP: s.plainHTTP, Reference: registry.Reference{Registry: s.base.Host, Repository: place}}
	}
	base := strings.Trim(s.base.Path, "/")
	if path.Base(base) == name {
		return []*remote.Repository{at(path.Join(base, name)), at(base)}
	}
	return []*remote.Repository{at(path.Join(base, name))}
}

func pull(ctx context.Context, repository *remote.Repository, tag string) ([]byte, error) {
	_, encoded, err := oras.FetchBytes(ctx, repository, tag, oras.DefaultFetchBytesOptions)
	if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(encoded, &manifest); err != nil {
		return nil, fmt.Errorf("the manifest of tag %s is malformed: %w", tag, err)
	}
	for _, layer := range manifest.Layers {
		switch {
		case layer.MediaType != helmregistry.ChartLayerMediaType:
		case layer.Size > maxDownload:
			return nil, errTooLarge
		default:
			return content.FetchAll(ctx, repository, layer)
		}
	}
	return nil, fmt.Errorf("the tag %s holds no Helm chart", tag)
}

// firstFound goes on after any error, since some registries deny access to what does not exist.
func firstFound[Place, T any](places []Place, get func(Place) (T, error)) (none T, failure error) {
	failure = errNotFound
	for _, place := range places {
		found, err := get(place)
		if err == nil {
			return found, nil
		}
		reply, replied := errors.AsType[*errcode.ErrorResponse](err)
		if !errors.Is(err, errdef.ErrNotFound) && (!replied || reply.StatusCode != http.StatusNotFound) {
			failure = err
		}
	}
	return none, failure
}
