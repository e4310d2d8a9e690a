package cloud

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

var (
	// ErrNotFound says that there is no such thing.
	ErrNotFound = errors.New("not found")
	// ErrUnauthorized says that the token was refused.
	ErrUnauthorized = errors.New("the token was refused")
)

// Client is the cloud's SDK.
type Client struct {
	Transport http.RoundTripper
	Token     string
}

// FindNetworks returns the networks that have a tag.
func (c Client) FindNetworks(ctx context.Context, tag string) ([]Network, error) {
	return call[[]Network](ctx, c, http.MethodGet, "/networks?tag="+url.QueryEscape(tag), Network{})
}

// CreateNetwork starts to make a network. Each call makes another.
func (c Client) CreateNetwork(ctx context.Context, tag, cidr string) (Network, error) {
	return call[Network](ctx, c, http.MethodPost, "/networks", Network{Tag: tag, CIDR: cidr})
}

// Network returns the network with that ID.
func (c Client) Network(ctx context.Context, id string) (Network, error) {
	return call[Network](ctx, c, http.MethodGet, "/networks/"+url.PathEscape(id), Network{})
}

// ResizeNetwork starts to change a network's range.
func (c Client) ResizeNetwork(ctx context.Context, id, cidr string) (Network, error) {
	return call[Network](ctx, c, http.MethodPut, "/networks/"+url.PathEscape(id), Network{CIDR: cidr})
}

// DeleteNetwork starts to delete a network.
func (c Client) DeleteNetwork(ctx context.Context, id string) (Network, error) {
	return call[Network](ctx, c, http.MethodDelete, "/networks/"+url.PathEscape(id), Network{})
}

// DeleteBackups deletes a folder of a bucket.
func (c Client) DeleteBackups(ctx context.Context, bucket, prefix string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, "/buckets/"+url.PathEscape(bucket)+"/"+url.PathEscape(prefix), Network{})
	return err
}

func call[T any](ctx context.Context, c Client, method, path string, body Network) (result T, err error) {
	content, _ := json.Marshal(body)
	req, err := http.NewRequestWithContext(ctx, method, "http://cloud.invalid"+path, bytes.NewReader(content))
	if err != nil {
		return result, err
	}
	req.Header.Set("Authorization", "Bearer "+c.Token)
	reply, err := c.Transport.RoundTrip(req)
	if err != nil {
		return result, fmt.Errorf("%s %s: %w", method, path, err)
	}
	defer reply.Body.Close()
	switch reply.StatusCode {
	case http.StatusOK:
		return result, json.NewDecoder(reply.Body).Decode(&result)
	case http.StatusNotFound:
		err = ErrNotFound
	case http.StatusUnauthorized:
		err = ErrUnauthorized
	default:
		err = errors.New(reply.Status)
	}
	return result, fmt.Errorf("%s %s: %w", method, path, err)
}
