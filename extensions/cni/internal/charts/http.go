package charts

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/trellis-kit/trellis/internal/spans"
	"github.com/trellis-kit/trellis/internal/yamlfile"
)

const maxDownload = 64 << 20

var (
	indexLimits = yamlfile.Limits{Text: maxDownload, Values: 8_000_000}
	errTooLarge = fmt.Errorf("the download is larger than the limit of %d MiB; check the repository's address", maxDownload>>20)
)

// httpSource is a repository with an index.yaml. Helm's own client for it needs a writable disk, and no context.
type httpSource struct {
	base *url.URL
	user *url.Userinfo
}

type indexEntry struct {
	Version string   `yaml:"version"`
	URLs    []string `yaml:"urls"`
	Digest  string   `yaml:"digest"`
}

func (s httpSource) indexURL() *url.URL { return s.base.JoinPath("index.yaml") }

func (s httpSource) entries(ctx context.Context, name string) ([]indexEntry, error) {
	text, err := s.get(ctx, s.indexURL())
	if err != nil {
		return nil, err
	}
	var index struct {
		Entries map[string][]indexEntry `yaml:"entries"`
	}
	documents, err := yamlfile.Nodes(text, indexLimits)
	if errors.As(err, new(yamlfile.LimitError)) {
		return nil, fmt.Errorf("its index.yaml cannot be read: %w; use a repository with fewer charts, or an OCI registry", err)
	}
	if len(documents) == 0 || documents[0].Decode(&index) != nil || index.Entries == nil {
		return nil, errors.New("its index.yaml is not a Helm repository's index")
	}
	return index.Entries[name], nil
}

func (s httpSource) versions(ctx context.Context, name string) ([]string, error) {
	entries, err := s.entries(ctx, name)
	var versions []string
	for _, entry := range entries {
		versions = append(versions, entry.Version)
	}
	return versions, err
}

func (s httpSource) archive(ctx context.Context, name string, version *semver.Version) ([]byte, error) {
	entries, err := s.entries(ctx, name)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(entries, func(e indexEntry) bool { return len(e.URLs) > 0 && isVersion(e.Version, version) })
	if at < 0 {
		return nil, errNotFound
	}
	address, err := s.indexURL().Parse(entries[at].URLs[0])
	if err != nil {
		return nil, fmt.Errorf("its index has a malformed URL: %w", err)
	}
	archive, err := s.get(ctx, address)
	sum, digest := sha256.Sum256(archive), strings.TrimPrefix(entries[at].Digest, "sha256:")
	if err == nil && digest != "" && !strings.EqualFold(digest, hex.EncodeToString(sum[:])) {
		return nil, errors.New("the download does not match the digest in the index")
	}
	return archive, err
}

func (s httpSource) get(ctx context.Context, address *url.URL) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if s.user != nil && address.Scheme == s.base.Scheme && address.Host == s.base.Host {
		password, _ := s.user.Password()
		req.SetBasicAuth(s.user.Username(), password)
	}
	resp, err := spans.Do(req, http.DefaultClient.Do)
	if err != nil {
		return nil, errors.Unwrap(err) // The outer error has the URL, whose query may be a signature.
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the answer for %s is %s", address.Path, resp.Status)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxDownload+1))
	if len(body) > maxDownload {
		return nil, errTooLarge
	}
	return body, err
}
