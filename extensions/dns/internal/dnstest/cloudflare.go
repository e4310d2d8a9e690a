package dnstest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

const apiToken = "fake-cloudflare-token"

// Cloudflare is a strict fake of Cloudflare's API for zones and single DNS records, written from its documented rules.
// In every zone it denies changes to the name "denied".
type Cloudflare struct {
	*httptest.Server

	mu    sync.Mutex
	zones []*cloudflareZone
	// requests has the method and URL of each, and recent the times of those that count towards the limit.
	requests    []string
	recent      []time.Time
	lockedUntil time.Time
	failures    []CloudflareFailure
}

type cloudflareZone struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Status  string `json:"status"`
	records []CloudflareRecord
}

// CloudflareRecord is a record in Cloudflare's own spelling.
type CloudflareRecord struct {
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	Type     string          `json:"type"`
	Content  string          `json:"content"`
	Priority *uint16         `json:"priority,omitempty"`
	Data     json.RawMessage `json:"data,omitempty"`
	TTL      int64           `json:"ttl"`
	Proxied  bool            `json:"proxied"`
	Comment  string          `json:"comment,omitempty"`
	Tags     []string        `json:"tags"`
}

// CloudflareFailure is the answer to one request that has Match in its method, URL or body.
type CloudflareFailure struct {
	Match  string
	Status int
	Header map[string]string
	// Body replaces the usual error.
	Body string
}

// StartCloudflare starts the fake. Its URL is the API's base URL.
func StartCloudflare() *Cloudflare {
	c := &Cloudflare{}
	c.Server = httptest.NewServer(c.handler())
	return c
}

// Secret implements Service.
func (c *Cloudflare) Secret() map[string][]byte {
	return map[string][]byte{"apiToken": []byte(apiToken)}
}

// AddZone implements Service.
func (c *Cloudflare) AddZone(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.zones = append(c.zones, &cloudflareZone{ID: rand.Text(), Name: name, Status: "active"})
	return name + "."
}

// RemoveZone implements Service.
func (c *Cloudflare) RemoveZone(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.zones = slices.DeleteFunc(c.zones, func(zone *cloudflareZone) bool { return zone.Name == name })
}

func (c *Cloudflare) zoneOf(name, recordType string) *cloudflareZone {
	best := &cloudflareZone{}
	for _, zone := range c.zones {
		if inZone(name, zone.Name) && rank(zone.Name, name, recordType) > rank(best.Name, name, recordType) {
			best = zone
		}
	}
	return best
}

// Entries returns the records of a name and type as they are stored.
func (c *Cloudflare) Entries(name, recordType string) []CloudflareRecord {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.zoneOf(name, recordType).records), func(r CloudflareRecord) bool { return r.Name != name || r.Type != recordType })
}

// Add stores a record by hand, unchecked.
func (c *Cloudflare) Add(r CloudflareRecord) {
	c.mu.Lock()
	defer c.mu.Unlock()
	zone := c.zoneOf(r.Name, r.Type)
	r.ID = rand.Text()
	zone.records = append(zone.records, r)
}

// Get implements Service.
func (c *Cloudflare) Get(name, recordType string) Records {
	var found Records
	for _, r := range c.Entries(name, recordType) {
		value := r.Content
		if text, quoted := parseText(value, 10); quoted {
			value = text
		} else if r.Priority != nil {
			value = fmt.Sprintf("%d %s.", *r.Priority, strings.TrimSuffix(value, "."))
		}
		found.TTL, found.Values = r.TTL, append(found.Values, value)
	}
	slices.Sort(found.Values)
	return found
}

// Put implements Service. It stores text without quotes, as older records have it.
func (c *Cloudflare) Put(name, recordType string, values ...string) {
	c.mu.Lock()
	zone := c.zoneOf(name, recordType)
	zone.records = slices.DeleteFunc(zone.records, func(r CloudflareRecord) bool { return r.Name == name && r.Type == recordType })
	c.mu.Unlock()
	for _, value := range values {
		c.Add(cloudflareRecordOf(name, recordType, value))
	}
}

// Writes implements Service.
func (c *Cloudflare) Writes() int {
	return len(slices.DeleteFunc(c.Requests(), func(request string) bool { return strings.HasPrefix(request, "GET ") }))
}

// Requests returns the method and URL of each request so far.
func (c *Cloudflare) Requests() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests)
}

// LockedOut reports whether the limit of requests has ever been passed.
func (c *Cloudflare) LockedOut() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.lockedUntil.IsZero()
}

// FailOnce adds a failure for the next request that it matches.
func (c *Cloudflare) FailOnce(failure CloudflareFailure) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures = append(c.failures, failure)
}
