package dnstest

import (
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// The one access key, and the one role, that the fake knows.
const (
	AccessKeyID     = "AKIDFAKE"
	SecretAccessKey = "fake-secret-access-key"
	RoleARN         = "arn:aws:iam::000000000000:role/dns"
)

// Route53 is a strict fake of Route 53 and of STS's web identities, written from their documented rules.
// In every zone its policy denies changes to the name "denied".
type Route53 struct {
	*httptest.Server

	mu       sync.Mutex
	zones    map[string]*hostedZone
	lastID   int
	calls    map[string]int
	failures []string
	// tokens may assume the role, and get the sessions, whose ends are noted by their access keys.
	tokens   []string
	sessions map[string]time.Time
	// requests and changes are the account's allowances.
	requests, changes *rate.Limiter
	// beforeChange runs once, when the next change has arrived but is not yet applied.
	beforeChange func()
}

type hostedZone struct {
	name string
	// sets is keyed so that it sorts as Route 53 lists.
	sets map[string]RRSet
}

// RRSet is a record set in Route 53's own spelling.
type RRSet struct {
	Name          string
	Type          string
	SetIdentifier string       `xml:",omitempty"`
	TTL           *int64       `xml:",omitempty"`
	Records       []rrValue    `xml:"ResourceRecords>ResourceRecord"`
	AliasTarget   *AliasTarget `xml:",omitempty"`
}

type rrValue struct{ Value string }

// AliasTarget is where an alias points.
type AliasTarget struct {
	HostedZoneID         string `xml:"HostedZoneId"`
	DNSName              string
	EvaluateTargetHealth bool
}

// StartRoute53 starts the fake. Point the SDK at it with AWSEnv.
func StartRoute53() *Route53 {
	r := &Route53{zones: map[string]*hostedZone{}, calls: map[string]int{}, sessions: map[string]time.Time{}}
	r.requests, r.changes = rate.NewLimiter(rate.Inf, 0), rate.NewLimiter(rate.Inf, 0)
	r.Server = httptest.NewServer(r.handler())
	return r
}

// AWSEnv returns the variables that keep the SDK to one endpoint, and away from the machine's own settings.
func AWSEnv(endpoint string) map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_ROUTE_53": endpoint, "AWS_ENDPOINT_URL_STS": endpoint,
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "",
		"AWS_ACCESS_KEY_ID": "AKIDPOD", "AWS_SECRET_ACCESS_KEY": "the-pod-has-its-own", "AWS_SESSION_TOKEN": "",
	}
}

// Secret implements Service.
func (r *Route53) Secret() map[string][]byte {
	return map[string][]byte{"accessKeyID": []byte(AccessKeyID), "secretAccessKey": []byte(SecretAccessKey)}
}

// AddZone implements Service. Several zones may have one name.
func (r *Route53) AddZone(name string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastID++
	id, zone := fmt.Sprintf("Z%05d", r.lastID), &hostedZone{name: name, sets: map[string]RRSet{}}
	for _, set := range []RRSet{plainSet(name, "NS", "ns.invalid."), plainSet(name, "SOA", "ns.invalid. hostmaster.invalid. 1 7200 900 1209600 86400")} {
		set = set.stored()
		zone.sets[set.key()] = set
	}
	r.zones[id] = zone
	return id
}

// RemoveZone implements Service.
func (r *Route53) RemoveZone(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.zones, func(_ string, zone *hostedZone) bool { return zone.name == name })
}

// zoneOf returns the zone with the longest name, and of those the newest. A delegation is in the zone above.
func (r *Route53) zoneOf(name, recordType string) *hostedZone {
	best := &hostedZone{}
	for _, id := range slices.Sorted(maps.Keys(r.zones)) {
		if zone := r.zones[id]; inZone(name, zone.name) && rank(zone.name, name, recordType) >= rank(best.name, name, recordType) {
			best = zone
		}
	}
	return best
}

// Set returns a set as it is stored, or the zero RRSet.
func (r *Route53) Set(name, recordType string) RRSet {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.zoneOf(name, recordType).sets[RRSet{Name: listedName(name), Type: recordType}.key()]
}

// PutSet stores a set by hand, unchecked.
func (r *Route53) PutSet(set RRSet) {
	r.mu.Lock()
	defer r.mu.Unlock()
	zone := r.zoneOf(set.Name, set.Type)
	set.Name = listedName(set.Name)
	if zone.sets[set.key()] = set; len(set.Records) == 0 && set.AliasTarget == nil {
		delete(zone.sets, set.key())
	}
}

// Get implements Service.
func (r *Route53) Get(name, recordType string) Records { return r.Set(name, recordType).served() }

func (s RRSet) served() Records {
	var found Records
	for _, rr := range s.Records {
		value := rr.Value
		switch s.Type {
		case "TXT":
			value, _ = parseText(value, 8)
		case "CNAME", "NS":
			value = strings.TrimSuffix(value, ".")
		}
		found.TTL, found.Values = *s.TTL, append(found.Values, value)
	}
	slices.Sort(found.Values)
	return found
}

// Put implements Service.
func (r *Route53) Put(name, recordType string, values ...string) {
	r.PutSet(plainSet(name, recordType, values...))
}

// Writes implements Service.
func (r *Route53) Writes() int { return r.Calls("ChangeResourceRecordSets") }

// Calls counts the requests for one action, those that were "refused", or for "" all of them.
func (r *Route53) Calls(action string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls[action]
}

// FailWith answers the next requests with these error codes.
func (r *Route53) FailWith(codes ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = codes
}

// AcceptToken sets the only web identity tokens that may assume the role.
func (r *Route53) AcceptToken(tokens ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tokens = tokens
}

// Throttle turns on an account's default limits, on requests and on changes. They take real time to wait out.
func (r *Route53) Throttle() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests, r.changes = rate.NewLimiter(10, 50), rate.NewLimiter(100, 1500)
}

// BeforeNextChange lets a rival get in between the extension's read and its write.
func (r *Route53) BeforeNextChange(rival func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.beforeChange = rival
}

func plainSet(name, recordType string, values ...string) RRSet {
	set := RRSet{Name: name, Type: recordType, TTL: new(int64(handTTL))}
	for _, value := range values {
		if recordType == "TXT" {
			value = `"` + value + `"`
		}
		set.Records = append(set.Records, rrValue{value})
	}
	return set
}

// listedName returns a name as Route 53 stores and lists it.
func listedName(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSuffix(name, ".")), "*", `\052`) + "."
}

func (s RRSet) key() string {
	labels := strings.Split(strings.TrimSuffix(s.Name, "."), ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".") + ".\x00" + s.Type + "\x00" + s.SetIdentifier
}
