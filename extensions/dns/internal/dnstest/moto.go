package dnstest

import (
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	. "github.com/onsi/gomega"
)

// Moto is Route 53 as github.com/getmoto/moto emulates it. That is someone else's reading of the API, so it can
// find what our fake and our backend both get wrong.
type Moto struct {
	URL string

	output func() []byte
	api    *route53.Client
	// zones maps names to IDs.
	zones map[string]string
	// byHand counts the changes of Put.
	byHand int
}

// AwaitMoto waits for a moto_server on loopback to name its address. Output returns all that it has logged.
func AwaitMoto(output func() []byte) *Moto {
	address := regexp.MustCompile(`http://127\.0\.0\.1:[1-9]\d*`)
	Eventually(output).Should(MatchRegexp(address.String()))
	m := &Moto{URL: string(address.Find(output())), output: output, zones: map[string]string{}}
	m.api = route53.New(route53.Options{
		Region: "us-east-1", BaseEndpoint: &m.URL, Credentials: credentials.NewStaticCredentialsProvider(AccessKeyID, SecretAccessKey, ""),
	})
	return m
}

// Secret implements Service. moto takes any key.
func (m *Moto) Secret() map[string][]byte { return new(Route53).Secret() }

// AddZone implements Service.
func (m *Moto) AddZone(name string) string {
	made, err := m.api.CreateHostedZone(context.Background(), &route53.CreateHostedZoneInput{Name: aws.String(name + "."), CallerReference: aws.String(rand.Text())})
	Expect(err).NotTo(HaveOccurred())
	m.zones[name] = strings.TrimPrefix(*made.HostedZone.Id, "/hostedzone/")
	return m.zones[name]
}

// RemoveZone implements Service. Like Route 53, moto removes only an empty zone.
func (m *Moto) RemoveZone(name string) {
	for _, set := range m.Sets(name) {
		if *set.Name != name+"." || (set.Type != types.RRTypeNs && set.Type != types.RRTypeSoa) {
			m.change(name, types.ChangeActionDelete, set)
		}
	}
	_, err := m.api.DeleteHostedZone(context.Background(), &route53.DeleteHostedZoneInput{Id: aws.String(m.zones[name])})
	Expect(err).NotTo(HaveOccurred())
	delete(m.zones, name)
}

// Sets lists a zone.
func (m *Moto) Sets(zone string) []types.ResourceRecordSet {
	var sets []types.ResourceRecordSet
	for pages := route53.NewListResourceRecordSetsPaginator(m.api, &route53.ListResourceRecordSetsInput{HostedZoneId: aws.String(m.zones[zone])}); pages.HasMorePages(); {
		page, err := pages.NextPage(context.Background())
		Expect(err).NotTo(HaveOccurred())
		sets = append(sets, page.ResourceRecordSets...)
	}
	return sets
}

// find returns several sets if a CREATE has duplicated one, which moto allows.
func (m *Moto) find(name, recordType string) (zone string, sets []types.ResourceRecordSet) {
	for candidate := range m.zones {
		if inZone(name, candidate) && rank(candidate, name, recordType) > rank(zone, name, recordType) {
			zone = candidate
		}
	}
	return zone, slices.DeleteFunc(m.Sets(zone), func(set types.ResourceRecordSet) bool {
		return listedName(*set.Name) != listedName(name) || string(set.Type) != recordType
	})
}

// Get implements Service.
func (m *Moto) Get(name, recordType string) Records {
	all := RRSet{Type: recordType}
	_, sets := m.find(name, recordType)
	for _, set := range sets {
		for _, rr := range set.ResourceRecords {
			all.TTL, all.Records = set.TTL, append(all.Records, rrValue{*rr.Value})
		}
	}
	return all.served()
}

// Put implements Service.
func (m *Moto) Put(name, recordType string, values ...string) {
	zone, old := m.find(name, recordType)
	for _, set := range old {
		m.change(zone, types.ChangeActionDelete, set)
	}
	plain := plainSet(name, recordType, values...)
	set := types.ResourceRecordSet{Name: aws.String(name + "."), Type: types.RRType(recordType), TTL: plain.TTL}
	for _, rr := range plain.Records {
		set.ResourceRecords = append(set.ResourceRecords, types.ResourceRecord{Value: &rr.Value})
	}
	if len(values) > 0 {
		m.change(zone, types.ChangeActionCreate, set)
	}
}

func (m *Moto) change(zone string, action types.ChangeAction, set types.ResourceRecordSet) {
	m.byHand++
	_, err := m.api.ChangeResourceRecordSets(context.Background(), &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: aws.String(m.zones[zone]), ChangeBatch: &types.ChangeBatch{Changes: []types.Change{{Action: action, ResourceRecordSet: &set}}},
	})
	Expect(err).NotTo(HaveOccurred())
}

var loggedChange = regexp.MustCompile(`POST \S+/rrset`)

// Writes implements Service. It counts in the log, once that has caught up with a request of its own.
func (m *Moto) Writes() int {
	fence := rand.Text()
	_, _ = m.api.GetHostedZone(context.Background(), &route53.GetHostedZoneInput{Id: &fence}) // There is no such zone.
	Eventually(m.output).Should(ContainSubstring(fence))
	return len(loggedChange.FindAll(m.output(), -1)) - m.byHand
}
