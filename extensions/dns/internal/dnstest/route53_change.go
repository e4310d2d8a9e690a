package dnstest

import (
	"encoding/xml"
	"maps"
	"net/http"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
)

type rrChange struct {
	Action string
	Set    RRSet `xml:"ResourceRecordSet"`
}

func (r *Route53) changeSets(req *http.Request) (string, *awsError) {
	if rival := r.beforeChange; rival != nil {
		r.beforeChange = nil
		r.mu.Unlock()
		rival()
		r.mu.Lock()
	}
	var body struct {
		Changes []rrChange `xml:"ChangeBatch>Changes>Change"`
	}
	zone := r.zones[req.PathValue("zone")]
	switch err := xml.NewDecoder(req.Body).Decode(&body); {
	case zone == nil:
		return "", refuse("NoSuchHostedZone", "No hosted zone found with ID: %s", req.PathValue("zone"))
	case err != nil || len(body.Changes) == 0:
		return "", refuse("InvalidInput", "Invalid XML")
	case !withinLimits(body.Changes):
		return "", refuse("InvalidChangeBatch", "The batch is too large")
	case !r.changes.AllowN(time.Now(), len(body.Changes)):
		return "", refuse("Throttling", "Rate exceeded")
	}
	staged := &hostedZone{name: zone.name, sets: maps.Clone(zone.sets)}
	seen := map[string]bool{}
	for _, change := range body.Changes {
		set := change.Set.stored()
		if set.Name == listedName("denied."+zone.name) {
			return "", refuse("AccessDenied", "Not authorized")
		}
		problem := staged.apply(change.Action, set)
		if seen[change.Action+set.key()] {
			problem = "the batch has this change twice"
		}
		if seen[change.Action+set.key()] = true; problem != "" {
			return "", refuse("InvalidChangeBatch", "[%s %s %s: %s]", change.Action, set.Name, set.Type, problem)
		}
	}
	for _, needed := range []string{"NS", "SOA"} {
		if _, kept := staged.sets[RRSet{Name: listedName(zone.name), Type: needed}.key()]; !kept {
			return "", refuse("InvalidChangeBatch", "[A hosted zone must have an %s record for the zone itself]", needed)
		}
	}
	zone.sets = staged.sets
	return "<ChangeInfo><Id>/change/C1</Id><Status>PENDING</Status><SubmittedAt>2026-01-01T00:00:00Z</SubmittedAt></ChangeInfo>", nil
}

func withinLimits(changes []rrChange) bool {
	elements, characters := 0, 0
	for _, change := range changes {
		weight := 1
		if change.Action == "UPSERT" {
			weight = 2
		}
		elements += weight * max(len(change.Set.Records), 1)
		for _, rr := range change.Set.Records {
			characters += weight * len(rr.Value)
		}
	}
	return elements <= 1000 && characters <= 32000
}

func (s RRSet) stored() RRSet {
	s.Name = listedName(s.Name)
	if s.AliasTarget != nil {
		s.AliasTarget.DNSName = listedName(s.AliasTarget.DNSName)
	}
	return s
}

// apply returns what is wrong with a change, or "".
func (z *hostedZone) apply(action string, set RRSet) string {
	old, exists := z.sets[set.key()]
	switch {
	case !inZone(strings.TrimSuffix(set.Name, "."), z.name):
		return "the name is not in the zone"
	case action == "DELETE" && !exists:
		return "it was not found"
	case action == "DELETE" && !reflect.DeepEqual(old, set):
		return "the values do not match the current ones"
	case action == "DELETE":
		delete(z.sets, set.key())
		return ""
	case action == "CREATE" && exists:
		return "it already exists"
	case z.conflicts(set):
		return "a CNAME cannot share its name"
	}
	z.sets[set.key()] = set
	return set.problem()
}

func (z *hostedZone) conflicts(set RRSet) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(valueSyntax)), func(other string) bool {
		_, exists := z.sets[RRSet{Name: set.Name, Type: other}.key()]
		return exists && (other == "CNAME") != (set.Type == "CNAME")
	})
}

func (s RRSet) problem() string {
	switch {
	case s.AliasTarget != nil && (s.TTL != nil || len(s.Records) > 0 || s.AliasTarget.HostedZoneID == ""):
		return "an alias has a hosted zone, and no TTL or values"
	case s.AliasTarget != nil && strings.Contains(s.AliasTarget.DNSName, "us-gov-"):
		return "an alias cannot point into GovCloud"
	case s.AliasTarget != nil && s.AliasTarget.EvaluateTargetHealth && strings.HasSuffix(s.AliasTarget.DNSName, ".cloudfront.net."):
		return "the health of a distribution cannot be evaluated"
	case s.AliasTarget == nil && (s.TTL == nil || len(s.Records) == 0 || len(s.Records) > 400):
		return "a set has a TTL and 1 to 400 values"
	case s.Type == "CNAME" && len(s.Records) > 1:
		return "a CNAME has one value"
	case s.Type == "NS" && strings.HasPrefix(s.Name, `\052.`):
		return "an NS record cannot be a wildcard"
	}
	for i, rr := range s.Records {
		if valid := valueSyntax[s.Type]; valid == nil || !valid(rr.Value) || len(rr.Value) > 4000 || slices.Contains(s.Records[:i], rr) {
			return "invalid or repeated value " + rr.Value
		}
	}
	return ""
}

const hostSyntax = `(\.|(?:[\w-]|\\[0-3][0-7]{2})+(?:\.(?:[\w-]|\\[0-3][0-7]{2})+)*\.?)$`

var valueSyntax = map[string]func(string) bool{
	"A":     func(value string) bool { addr, _ := netip.ParseAddr(value); return addr.Is4() },
	"AAAA":  func(value string) bool { addr, _ := netip.ParseAddr(value); return addr.Is6() },
	"TXT":   func(value string) bool { _, valid := parseText(value, 8); return valid },
	"CNAME": regexp.MustCompile(`^` + hostSyntax).MatchString,
	"NS":    regexp.MustCompile(`^` + hostSyntax).MatchString,
	"MX":    regexp.MustCompile(`^\d{1,5} ` + hostSyntax).MatchString,
	"SRV":   regexp.MustCompile(`^(\d{1,5} ){3}` + hostSyntax).MatchString,
	"CAA":   regexp.MustCompile(`^\d{1,3} [A-Za-z0-9]+ "([ !#-\[\]-~]|\\["\\]|\\[0-3][0-7]{2})*"$`).MatchString,
}
