package dnstest

import (
	"crypto/rand"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

const apiToken = "fake-cloudflare-token"

// Cloudflare is a strict fake of the part of Cloudflare's API that github.com/libdns/cloudflare calls.
// In every zone it denies changes to the name "denied".
type Cloudflare struct {
	*httptest.Server

	mu       sync.Mutex
	zones    []*cloudflareZone
	writes   int
	failures map[string]int
}

type cloudflareZone struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	records []cloudflareRecord
}

type cloudflareRecord struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Type    string `json:"type"`
	Content string `json:"content"`
	TTL     int64  `json:"ttl"`
}

// StartCloudflare starts the fake. Its URL is the API's base URL.
func StartCloudflare() *Cloudflare {
	c := &Cloudflare{failures: map[string]int{}}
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
	c.zones = append(c.zones, &cloudflareZone{ID: rand.Text(), Name: name})
	return name + "."
}

// RemoveZone implements Service.
func (c *Cloudflare) RemoveZone(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.zones = slices.DeleteFunc(c.zones, func(zone *cloudflareZone) bool { return zone.Name == name })
}

func (c *Cloudflare) zoneOf(name string) *cloudflareZone {
	best := &cloudflareZone{}
	for _, zone := range c.zones {
		if inZone(name, zone.Name) && len(zone.Name) > len(best.Name) {
			best = zone
		}
	}
	return best
}

// Get implements Service.
func (c *Cloudflare) Get(name, recordType string) Records {
	c.mu.Lock()
	defer c.mu.Unlock()
	var found Records
	for _, r := range c.zoneOf(name).records {
		if r.Name != name || r.Type != recordType {
			continue
		}
		if text, quoted := parseText(r.Content, 10); quoted {
			r.Content = text
		}
		found.TTL, found.Values = r.TTL, append(found.Values, r.Content)
	}
	slices.Sort(found.Values)
	return found
}

// Put implements Service. It stores text without quotes, as older records have it.
func (c *Cloudflare) Put(name, recordType string, values ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	zone := c.zoneOf(name)
	zone.records = slices.DeleteFunc(zone.records, func(r cloudflareRecord) bool { return r.Name == name && r.Type == recordType })
	for _, value := range values {
		zone.records = append(zone.records, cloudflareRecord{ID: rand.Text(), Name: name, Type: recordType, Content: strings.TrimSuffix(value, "."), TTL: handTTL})
	}
}

// Writes implements Service.
func (c *Cloudflare) Writes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.writes
}

// FailOnce answers the next request whose query has the given parameter with an HTTP status.
func (c *Cloudflare) FailOnce(parameter string, status int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures[parameter] = status
}
