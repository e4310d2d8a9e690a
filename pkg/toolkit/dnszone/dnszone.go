// Package dnszone finds the hosted zone of a DNSRecord whose spec names none.
package dnszone

import "strings"

// Find returns the ID of the zone that a name belongs to, or "". The zones are IDs by domain, and of those that hold
// the name the innermost counts. Letter case and a final dot make no difference.
func Find(zones map[string]string, name string) (id string) {
	name, innermost := canonical(name), ""
	for domain, candidate := range zones {
		// Two spellings of one domain must not give a different zone on each call.
		domain = canonical(domain)
		if strings.HasSuffix(name, domain) && (len(domain) > len(innermost) || domain == innermost && candidate < id) {
			innermost, id = domain, candidate
		}
	}
	return id
}

// canonical begins with a dot, so that a suffix is whole labels.
func canonical(name string) string { return "." + strings.ToLower(strings.TrimSuffix(name, ".")) }
