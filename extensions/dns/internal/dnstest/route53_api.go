package dnstest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

type awsError struct {
	XMLName   xml.Name `xml:"ErrorResponse"`
	Code      string   `xml:"Error>Code"`
	Message   string   `xml:"Error>Message"`
	RequestID string   `xml:"RequestId"`
}

func refuse(code, format string, args ...any) *awsError {
	return &awsError{Code: code, Message: fmt.Sprintf(format, args...), RequestID: rand.Text()}
}

var statusOf = map[string]int{
	"NoSuchHostedZone": http.StatusNotFound, "InternalFailure": http.StatusInternalServerError, "AccessDenied": http.StatusForbidden,
	"InvalidClientTokenId": http.StatusForbidden, "SignatureDoesNotMatch": http.StatusForbidden,
}

// action returns the XML of a reply, or a refusal.
type action func(*http.Request) (string, *awsError)

func (r *Route53) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /{$}", r.serve("AssumeRoleWithWebIdentity", r.assumeRole))
	mux.Handle("GET /2013-04-01/hostedzone", r.serve("ListHostedZones", r.listZones))
	mux.Handle("GET /2013-04-01/hostedzone/{zone}/rrset", r.serve("ListResourceRecordSets", r.listSets))
	mux.Handle("POST /2013-04-01/hostedzone/{zone}/rrset", r.serve("ChangeResourceRecordSets", r.changeSets))
	mux.Handle("POST /2013-04-01/hostedzone/{zone}/rrset/", r.serve("ChangeResourceRecordSets", r.changeSets))
	return mux
}

func (r *Route53) serve(name string, act action) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.calls[name]++
		r.calls[""]++
		reply, refusal := "", r.admit(req)
		if refusal == nil {
			reply, refusal = act(req)
		}
		if refusal != nil {
			r.calls["refused"]++
			w.WriteHeader(cmp.Or(statusOf[refusal.Code], http.StatusBadRequest))
			_ = xml.NewEncoder(w).Encode(refusal)
			return
		}
		fmt.Fprintf(w, "<%[1]sResponse>%[2]s</%[1]sResponse>", name, reply)
	}
}

var (
	authorization = regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/([^/]+)/aws4_request, SignedHeaders=([^,]+),`)
	secretKeys    = map[string]string{AccessKeyID: SecretAccessKey, "AKIDPOD": "the-pod-has-its-own"}
)

const sessionSecret = "secret-of-the-role"

// admit checks the signature by making it again.
func (r *Route53) admit(req *http.Request) *awsError {
	if len(r.failures) > 0 {
		defer func() { r.failures = r.failures[1:] }()
		return refuse(r.failures[0], "as the test wishes")
	}
	if req.URL.Path == "/" {
		return nil
	}
	parts := authorization.FindStringSubmatch(req.Header.Get("Authorization"))
	if parts == nil {
		return refuse("MissingAuthenticationToken", "The request is not signed")
	}
	key := aws.Credentials{AccessKeyID: parts[1], SecretAccessKey: secretKeys[parts[1]]}
	switch end, isSession := r.sessions[key.AccessKeyID]; {
	case isSession && time.Now().After(end):
		return refuse("ExpiredToken", "The security token has expired")
	case isSession:
		key.SecretAccessKey = sessionSecret
	case key.SecretAccessKey == "":
		return refuse("InvalidClientTokenId", "The security token is invalid")
	}
	if !r.requests.Allow() {
		return refuse("Throttling", "Rate exceeded")
	}
	body, _ := io.ReadAll(req.Body)
	req.Body = io.NopCloser(bytes.NewReader(body))
	again := req.Clone(req.Context())
	maps.DeleteFunc(again.Header, func(name string, _ []string) bool {
		return !slices.Contains(strings.Split(parts[4], ";"), strings.ToLower(name))
	})
	signed, _ := time.Parse("20060102T150405Z", req.Header.Get("X-Amz-Date"))
	err := v4.NewSigner().SignHTTP(req.Context(), key, again, fmt.Sprintf("%x", sha256.Sum256(body)), parts[3], parts[2], signed)
	if err != nil || again.Header.Get("Authorization") != req.Header.Get("Authorization") {
		return refuse("SignatureDoesNotMatch", "The canonical string should have had x-amz-security-token:%s", req.Header.Get("X-Amz-Security-Token"))
	}
	return nil
}

func (r *Route53) assumeRole(req *http.Request) (string, *awsError) {
	switch {
	case !slices.Contains(r.tokens, req.FormValue("WebIdentityToken")):
		return "", refuse("InvalidIdentityToken", "The token is not valid")
	case req.FormValue("RoleArn") != RoleARN:
		return "", refuse("AccessDenied", "Not authorized")
	}
	seconds, err := strconv.Atoi(cmp.Or(req.FormValue("DurationSeconds"), "3600"))
	if err != nil || seconds < 900 || seconds > 3600 {
		return "", refuse("ValidationError", "DurationSeconds is out of range")
	}
	id := "ASIA" + rand.Text()
	r.sessions[id] = time.Now().Add(time.Duration(seconds) * time.Second)
	return fmt.Sprintf("<AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>"+
		"<SessionToken>session</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleWithWebIdentityResult>",
		id, sessionSecret, r.sessions[id].UTC().Format(time.RFC3339)), nil
}

// page returns the keys from start on that fit one page, and the one after them.
func page(req *http.Request, keys iter.Seq[string], start string, limit int) (shown []string, next string) {
	if asked, err := strconv.Atoi(req.FormValue("maxitems")); err == nil {
		limit = min(limit, asked)
	}
	sorted := slices.Sorted(keys)
	first, _ := slices.BinarySearch(sorted, start)
	if sorted = sorted[first:]; len(sorted) > limit {
		return sorted[:limit], sorted[limit]
	}
	return sorted, ""
}

func (r *Route53) listZones(req *http.Request) (string, *awsError) {
	ids, next := page(req, maps.Keys(r.zones), req.FormValue("marker"), 100)
	var out strings.Builder
	for _, id := range ids {
		fmt.Fprintf(&out, "<HostedZone><Id>/hostedzone/%s</Id><Name>%s</Name></HostedZone>", id, listedName(r.zones[id].name))
	}
	reply := fmt.Sprintf("<HostedZones>%s</HostedZones><IsTruncated>%t</IsTruncated>", &out, next != "")
	if next != "" {
		reply += "<NextMarker>" + next + "</NextMarker>"
	}
	return reply, nil
}

func (r *Route53) listSets(req *http.Request) (string, *awsError) {
	zone := r.zones[req.PathValue("zone")]
	if zone == nil {
		return "", refuse("NoSuchHostedZone", "No hosted zone found with ID: %s", req.PathValue("zone"))
	}
	start := RRSet{Name: listedName(req.FormValue("name")), Type: req.FormValue("type"), SetIdentifier: req.FormValue("identifier")}
	keys, next := page(req, maps.Keys(zone.sets), start.key(), 300)
	var out strings.Builder
	for _, key := range keys {
		_ = xml.NewEncoder(&out).EncodeElement(zone.sets[key], xml.StartElement{Name: xml.Name{Local: "ResourceRecordSet"}})
	}
	reply := fmt.Sprintf("<ResourceRecordSets>%s</ResourceRecordSets><IsTruncated>%t</IsTruncated>", &out, next != "")
	if set, more := zone.sets[next]; more {
		reply += fmt.Sprintf("<NextRecordName>%s</NextRecordName><NextRecordType>%s</NextRecordType>", set.Name, set.Type)
		if set.SetIdentifier != "" {
			reply += "<NextRecordIdentifier>" + set.SetIdentifier + "</NextRecordIdentifier>"
		}
	}
	return reply, nil
}
