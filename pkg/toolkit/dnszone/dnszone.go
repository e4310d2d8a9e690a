// Package dnszone finds the hosted zone of a DNSRecord whose spec names none.
package dnszone

import "strings"

// Find returns the ID of the zone that a DNS name belongs to, or "" if there is none. zones maps each zone's domain to
// its ID. If several zones contain the name, the innermost wins. Letter case and a final dot make no difference.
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

// canonical puts a dot in front, so that example.com is no suffix of myexample.com.
func canonical(name string) string { return "." + strings.ToLower(strings.TrimSuffix(name, ".")) }
