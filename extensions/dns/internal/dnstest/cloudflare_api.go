package dnstest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// cloudflareReply is the envelope of every reply.
type cloudflareReply struct {
	status int
	Result any               `json:"result"`
	Info   map[string]int    `json:"result_info,omitempty"`
	Errors []cloudflareError `json:"errors"`
}

type cloudflareError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func cloudflareRefusal(status, code int, message string) cloudflareReply {
	return cloudflareReply{status: status, Errors: []cloudflareError{{code, message}}}
}

type cloudflareAction func(*cloudflareZone, *http.Request) cloudflareReply

func (c *Cloudflare) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, act := range map[string]cloudflareAction{
		"GET /zones":                            c.listZones,
		"GET /zones/{zone}/dns_records":         (*cloudflareZone).list,
		"POST /zones/{zone}/dns_records":        (*cloudflareZone).store,
		"PATCH /zones/{zone}/dns_records/{id}":  (*cloudflareZone).store,
		"DELETE /zones/{zone}/dns_records/{id}": (*cloudflareZone).delete,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, req *http.Request) {
			c.mu.Lock()
			defer c.mu.Unlock()
			reply := c.answer(req, act)
			w.WriteHeader(cmp.Or(reply.status, http.StatusOK))
			_ = json.NewEncoder(w).Encode(reply)
		})
	}
	return mux
}

func (c *Cloudflare) answer(req *http.Request, act cloudflareAction) cloudflareReply {
	if req.Method != http.MethodGet {
		c.writes++
	}
	for parameter, status := range c.failures {
		if req.URL.Query().Has(parameter) {
			delete(c.failures, parameter)
			return cloudflareRefusal(status, 971, "As the test wishes")
		}
	}
	i := slices.IndexFunc(c.zones, func(zone *cloudflareZone) bool { return zone.ID == req.PathValue("zone") })
	switch {
	case req.Header.Get("Authorization") != "Bearer "+apiToken:
		return cloudflareRefusal(http.StatusForbidden, 9109, "Invalid access token")
	case req.PathValue("zone") == "":
		return act(nil, req)
	case i < 0:
		return cloudflareRefusal(http.StatusNotFound, 7003, "Could not route to the zone")
	}
	return act(c.zones[i], req)
}

func paged[T any](req *http.Request, all []T, defaultSize, maxSize int) cloudflareReply {
	number, _ := strconv.Atoi(cmp.Or(req.FormValue("page"), "1"))
	size, _ := strconv.Atoi(cmp.Or(req.FormValue("per_page"), strconv.Itoa(defaultSize)))
	if size > maxSize {
		return cloudflareRefusal(http.StatusBadRequest, 1004, "per_page is too large")
	}
	shown := all[min((number-1)*size, len(all)):min(number*size, len(all))]
	return cloudflareReply{Result: shown, Info: map[string]int{"page": number, "per_page": size, "count": len(shown), "total_count": len(all)}}
}

// passes reports whether a value is let through by the request's filter on it, if there is one.
func passes(req *http.Request, filter, value string) bool {
	return req.FormValue(filter) == "" || req.FormValue(filter) == value
}

func (c *Cloudflare) listZones(_ *cloudflareZone, req *http.Request) cloudflareReply {
	return paged(req, slices.DeleteFunc(slices.Clone(c.zones), func(z *cloudflareZone) bool { return !passes(req, "name", z.Name) }), 20, 50)
}

func (z *cloudflareZone) list(req *http.Request) cloudflareReply {
	return paged(req, slices.DeleteFunc(slices.Clone(z.records), func(r cloudflareRecord) bool {
		return !passes(req, "name", r.Name) || !passes(req, "type", r.Type) ||
			!passes(req, "content.exact", r.Content) || !strings.Contains(r.Content, req.FormValue("content.contains"))
	}), 100, 5000)
}

func (z *cloudflareZone) store(req *http.Request) cloudflareReply {
	var r cloudflareRecord
	if json.NewDecoder(req.Body).Decode(&r) != nil {
		return cloudflareRefusal(http.StatusBadRequest, 9207, "Request body is invalid")
	}
	if r.ID = cmp.Or(req.PathValue("id"), rand.Text()); !inZone(r.Name, z.Name) {
		r.Name = strings.TrimPrefix(r.Name+"."+z.Name, "@.")
	}
	others := slices.DeleteFunc(slices.Clone(z.records), func(o cloudflareRecord) bool { return o.ID == r.ID })
	_, isText := parseText(r.Content, 10)
	switch {
	case r.Name == "denied."+z.Name:
		return cloudflareRefusal(http.StatusForbidden, 10000, "Authentication error")
	case r.TTL != 1 && (r.TTL < 30 || r.TTL > 86400):
		return cloudflareRefusal(http.StatusBadRequest, 9021, "Invalid TTL")
	case r.Type == "TXT" && (!isText || len(r.Content) > 2048):
		return cloudflareRefusal(http.StatusBadRequest, 9015, "Invalid TXT content")
	case slices.ContainsFunc(others, r.clashes):
		return cloudflareRefusal(http.StatusBadRequest, 81053, "An identical or conflicting record already exists")
	}
	others = append(others, r)
	z.records = others
	return cloudflareReply{Result: r}
}

func (r cloudflareRecord) clashes(o cloudflareRecord) bool {
	return o.Name == r.Name && (o.Type == "CNAME" || r.Type == "CNAME" || (o.Type == r.Type && o.Content == r.Content))
}

func (z *cloudflareZone) delete(req *http.Request) cloudflareReply {
	i := slices.IndexFunc(z.records, func(r cloudflareRecord) bool { return r.ID == req.PathValue("id") })
	if i < 0 {
		return cloudflareRefusal(http.StatusNotFound, 81044, "Record does not exist")
	}
	z.records = slices.Delete(z.records, i, i+1)
	return cloudflareReply{Result: map[string]string{"id": req.PathValue("id")}}
}
