package dnstest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// cloudflareReply is the envelope of every reply.
type cloudflareReply struct {
	status  int
	Success bool              `json:"success"`
	Result  any               `json:"result"`
	Info    map[string]int    `json:"result_info,omitempty"`
	Errors  []cloudflareError `json:"errors"`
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
			c.requests = append(c.requests, req.Method+" "+req.URL.RequestURI())
			if c.failed(w, req) {
				return
			}
			reply := cloudflareRefusal(http.StatusTooManyRequests, 971, "Please wait and consider throttling your request speed")
			if wait := c.lockout(); wait > 0 {
				w.Header().Set("Retry-After", strconv.Itoa(int(wait/time.Second)+1))
			} else {
				reply = c.answer(req, act)
			}
			reply.Success = reply.status == 0
			w.WriteHeader(cmp.Or(reply.status, http.StatusOK))
			_ = json.NewEncoder(w).Encode(reply)
		})
	}
	return mux
}

// failed answers a request for which a failure waits.
func (c *Cloudflare) failed(w http.ResponseWriter, req *http.Request) bool {
	body, _ := io.ReadAll(req.Body)
	req.Body = io.NopCloser(bytes.NewReader(body))
	request := req.Method + " " + req.URL.RequestURI() + " " + string(body)
	i := slices.IndexFunc(c.failures, func(f CloudflareFailure) bool { return strings.Contains(request, f.Match) })
	if i < 0 {
		return false
	}
	for name, value := range c.failures[i].Header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(c.failures[i].Status)
	_, _ = io.WriteString(w, cmp.Or(c.failures[i].Body, `{"success":false,"errors":[{"code":971,"message":"As the test wishes"}]}`))
	c.failures = slices.Delete(c.failures, i, i+1)
	return true
}

// lockout counts a request. The one after 1,200 in five minutes blocks all for five more.
func (c *Cloudflare) lockout() time.Duration {
	const window = 5 * time.Minute
	c.recent = append(slices.DeleteFunc(c.recent, func(t time.Time) bool { return time.Since(t) > window }), time.Now())
	if len(c.recent) > 1200 && time.Now().After(c.lockedUntil) {
		c.lockedUntil = time.Now().Add(window)
	}
	return time.Until(c.lockedUntil)
}

// ForgetRequests starts the count towards the limit of requests afresh, as five quiet minutes would.
func (c *Cloudflare) ForgetRequests() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent = nil
}

func (c *Cloudflare) answer(req *http.Request, act cloudflareAction) cloudflareReply {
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
	if number < 1 || size < 1 || size > maxSize {
		return cloudflareRefusal(http.StatusBadRequest, 1004, "page or per_page is out of range")
	}
	shown := all[min((number-1)*size, len(all)):min(number*size, len(all))]
	return cloudflareReply{Result: append([]T{}, shown...), Info: map[string]int{
		"page": number, "per_page": size, "count": len(shown), "total_count": len(all), "total_pages": (len(all) + size - 1) / size,
	}}
}

// passes reports whether a value is let through by the request's filter on it, if there is one.
func passes(req *http.Request, filter, value string) bool {
	return req.FormValue(filter) == "" || req.FormValue(filter) == value
}

func (c *Cloudflare) listZones(_ *cloudflareZone, req *http.Request) cloudflareReply {
	return paged(req, slices.DeleteFunc(slices.Clone(c.zones), func(z *cloudflareZone) bool { return !passes(req, "name", z.Name) && !passes(req, "name", z.Name+".") }), 20, 50)
}

func (z *cloudflareZone) list(req *http.Request) cloudflareReply {
	return paged(req, slices.DeleteFunc(slices.Clone(z.records), func(r CloudflareRecord) bool {
		return (!passes(req, "name", r.Name) && !passes(req, "name", r.Name+".")) || !passes(req, "type", r.Type) ||
			!passes(req, "content.exact", r.Content) || !strings.Contains(r.Content, req.FormValue("content.contains"))
	}), 100, 5000)
}

// store creates a record, or changes those fields of one that the request has.
func (z *cloudflareZone) store(req *http.Request) cloudflareReply {
	r := CloudflareRecord{ID: rand.Text(), TTL: 1}
	i := slices.IndexFunc(z.records, func(r CloudflareRecord) bool { return r.ID == req.PathValue("id") })
	if i >= 0 {
		stored, _ := json.Marshal(z.records[i])
		_ = json.Unmarshal(stored, &r) // A deep copy.
	} else if req.Method == http.MethodPatch {
		return cloudflareRefusal(http.StatusNotFound, 81044, "Record does not exist")
	}
	id := r.ID
	if json.NewDecoder(req.Body).Decode(&r) != nil || (i >= 0 && r.Type != z.records[i].Type) {
		return cloudflareRefusal(http.StatusBadRequest, 9207, "Request body is invalid")
	}
	if r.ID = id; !inZone(r.Name, z.Name) {
		r.Name = strings.TrimPrefix(r.Name+"."+z.Name, "@.")
	}
	if refusal := z.check(&r); refusal.status != 0 {
		return refusal
	}
	if r.Proxied {
		r.TTL = 1
	}
	if i < 0 {
		z.records = append(z.records, r)
	} else {
		z.records[i] = r
	}
	return cloudflareReply{Result: r}
}

func (z *cloudflareZone) check(r *CloudflareRecord) cloudflareReply {
	addr, _ := netip.ParseAddr(r.Content)
	switch {
	case r.Name == "denied."+z.Name:
		return cloudflareRefusal(http.StatusForbidden, 10000, "Authentication error")
	case r.TTL != 1 && (r.TTL < 30 || r.TTL > 86400):
		return cloudflareRefusal(http.StatusBadRequest, 9021, "Invalid TTL")
	case !r.normalize():
		return cloudflareRefusal(http.StatusBadRequest, 1004, "DNS Validation Error")
	case r.Proxied && !r.proxiable():
		return cloudflareRefusal(http.StatusBadRequest, 9004, "This kind of record cannot be proxied")
	case r.Proxied && addr.IsPrivate():
		return cloudflareRefusal(http.StatusBadRequest, 9003, "The target is not allowed for a proxied record")
	}
	characters := len(r.Content)
	for _, other := range z.records {
		if other.ID == r.ID {
			continue
		}
		if code := r.clash(other); code != 0 {
			return cloudflareRefusal(http.StatusBadRequest, code, "An identical or conflicting record already exists")
		}
		if other.Name == r.Name && other.Type == "TXT" {
			characters += len(other.Content)
		}
	}
	if r.Type == "TXT" && characters > 8192 {
		return cloudflareRefusal(http.StatusBadRequest, 1004, "The TXT records of this name are too long")
	}
	return cloudflareReply{}
}

func (z *cloudflareZone) delete(req *http.Request) cloudflareReply {
	i := slices.IndexFunc(z.records, func(r CloudflareRecord) bool { return r.ID == req.PathValue("id") })
	if i < 0 {
		return cloudflareRefusal(http.StatusNotFound, 81044, "Record does not exist")
	}
	z.records = slices.Delete(z.records, i, i+1)
	return cloudflareReply{Result: map[string]string{"id": req.PathValue("id")}}
}
