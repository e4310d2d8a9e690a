package route53

import (
	"fmt"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// aliasZones maps the domains of AWS's services to their hosted zones.
var aliasZones = sync.OnceValue(func() map[string]string {
	domains := map[string]string{"cloudfront.net": cloudFrontZone, "awsglobalaccelerator.com": globalAcceleratorZone}
	for region, zones := range regionalZones {
		root := ".amazonaws.com"
		if strings.HasPrefix(region, "cn-") {
			root += ".cn"
		}
		domains[region+".elb"+root], domains["elb."+region+root] = zones.loadBalancer, zones.networkLoadBalancer
		domains[region+".vpce"+root], domains["execute-api."+region+root] = zones.vpcEndpoint, zones.apiGateway
	}
	return domains
})

// aliasTarget returns nil for a name that has to stay a CNAME's target.
func aliasTarget(name string) *types.AliasTarget {
	for domain := record.Parent(name); domain != ""; domain = record.Parent(domain) {
		if id := aliasZones()[domain]; id != "" {
			// Route 53 cannot check a distribution's health.
			return &types.AliasTarget{DNSName: aws.String(spelled(name)), HostedZoneId: &id, EvaluateTargetHealth: id != cloudFrontZone}
		}
	}
	return nil
}

// aliases returns one alias for each address family that the target has.
func aliases(cname record.Set, ipStack string) ([]record.Set, error) {
	alias := func(recordType string) record.Set {
		return record.Set{Name: cname.Name, Type: recordType, Values: cname.Values, Alias: true}
	}
	switch strings.ToLower(strings.TrimSpace(ipStack)) {
	case "", "ipv4":
		return []record.Set{alias(record.A)}, nil
	case "ipv6":
		return []record.Set{alias(record.AAAA)}, nil
	case "dual-stack":
		return []record.Set{alias(record.A), alias(record.AAAA)}, nil
	}
	return nil, fmt.Errorf("annotation %s is %q; use ipv4, ipv6 or dual-stack", backend.AnnotationIPStack, ipStack)
}
