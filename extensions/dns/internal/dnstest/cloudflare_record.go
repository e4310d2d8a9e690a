package dnstest

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

// cloudflareData has the components of an SRV or a CAA record.
type cloudflareData struct {
	Priority *uint16 `json:"priority,omitempty"`
	Weight   *uint16 `json:"weight,omitempty"`
	Port     *uint16 `json:"port,omitempty"`
	Target   string  `json:"target,omitempty"`
	Flags    *uint8  `json:"flags,omitempty"`
	Tag      string  `json:"tag,omitempty"`
	Value    *string `json:"value,omitempty"`
}

// cloudflareRecordOf reads a value in zone-file notation.
func cloudflareRecordOf(name, recordType, value string) CloudflareRecord {
	r := CloudflareRecord{Name: name, Type: recordType, Content: value, TTL: handTTL}
	var data cloudflareData
	switch recordType {
	case "TXT":
		return r
	case "MX":
		r.Priority = new(uint16)
		_, _ = fmt.Sscan(value, r.Priority, &r.Content)
	case "SRV":
		data = cloudflareData{Priority: new(uint16), Weight: new(uint16), Port: new(uint16)}
		_, _ = fmt.Sscan(value, data.Priority, data.Weight, data.Port, &data.Target)
	case "CAA":
		text, _ := parseText(quotedString.FindString(value), 10)
		data = cloudflareData{Flags: new(uint8), Value: &text}
		_, _ = fmt.Sscan(value, data.Flags, &data.Tag)
	}
	r.Data, _ = json.Marshal(data)
	r.normalize()
	return r
}

var cloudflareHost = regexp.MustCompile(`^(\.|[\w-]+(\.[\w-]+)*\.?)$`)

func bareHost(name string) string {
	if name == "." {
		return name
	}
	return strings.ToLower(strings.TrimSuffix(name, "."))
}

// normalize spells a record as Cloudflare stores it, and reports whether its value is valid.
func (r *CloudflareRecord) normalize() bool {
	var data cloudflareData
	malformed := len(r.Data) > 0 && json.Unmarshal(r.Data, &data) != nil
	addr, _ := netip.ParseAddr(r.Content)
	r.Data = nil
	switch r.Type {
	case "A", "AAAA":
		r.Content = addr.String()
		return addr.IsValid() && addr.Is4() == (r.Type == "A")
	case "TXT":
		_, valid := parseText(r.Content, 10)
		return valid && len(r.Content) <= 2048
	case "CNAME", "NS", "MX":
		r.Content = bareHost(r.Content)
		return cloudflareHost.MatchString(r.Content) && (r.Type != "MX" || r.Priority != nil) && (r.Type != "CNAME" || r.Content != r.Name)
	case "SRV":
		if malformed || data.Priority == nil || data.Weight == nil || data.Port == nil || !cloudflareHost.MatchString(data.Target) {
			return false
		}
		data.Target = bareHost(data.Target)
		r.Priority, r.Content = data.Priority, fmt.Sprintf("%d %d %s", *data.Weight, *data.Port, data.Target)
	case "CAA":
		if malformed || data.Flags == nil || data.Tag == "" || data.Value == nil {
			return false
		}
		r.Content = fmt.Sprintf("%d %s %q", *data.Flags, data.Tag, *data.Value)
	default:
		return false
	}
	r.Data, _ = json.Marshal(data)
	return true
}

func (r *CloudflareRecord) proxiable() bool {
	return r.Type == "A" || r.Type == "AAAA" || r.Type == "CNAME"
}

// clash returns the code with which Cloudflare refuses a record beside another, or 0.
func (r *CloudflareRecord) clash(o CloudflareRecord) int {
	switch {
	case o.Name != r.Name:
	case o.Type == r.Type && o.Content == r.Content && (r.Priority == nil || *r.Priority == *o.Priority):
		return 81058
	case (o.Type == "CNAME" || r.Type == "CNAME") && o.proxiable() && r.proxiable():
		return 81053
	case (o.Type == "NS") != (r.Type == "NS"):
		return 81056
	}
	return 0
}
