// Package clusters makes Cluster resources like those of a real landscape, for the benchmarks.
package clusters

import (
	"fmt"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
)

const shootJSON = `{"apiVersion":"core.gardener.cloud/v1beta1","kind":"Shoot",
"metadata":{"name":%[1]q,"namespace":"garden-bench","generation":4,"labels":{"shoot.gardener.cloud/status":"healthy"}},
"spec":{"cloudProfile":{"kind":"CloudProfile","name":"bench"},"credentialsBindingName":"bench","region":"region-0","seedName":"bench",
"purpose":"production","dns":{"domain":"%[1]s.example.test"},
"kubernetes":{"version":"1.34.3","kubeProxy":{"mode":"IPTables","enabled":true},"kubelet":{"failSwapOn":true,"maxPods":110}},
"networking":{"type":"calico","pods":"100.96.0.0/11","nodes":"10.250.0.0/16","services":"100.64.0.0/13","ipFamilies":["IPv4"]},
"maintenance":{"autoUpdate":{"kubernetesVersion":true,"machineImageVersion":true},"timeWindow":{"begin":"220000+0000","end":"230000+0000"}},
"provider":{"type":"bench","workers":[{"name":"main","minimum":2,"maximum":6,"maxSurge":1,"zones":["region-0a","region-0b"],
"machine":{"type":"machine-0","image":{"name":"linux","version":"1.0.0"}},"volume":{"type":"ssd","size":"50Gi"}}]}},
"status":{"technicalID":%[1]q,"seedName":"bench","observedGeneration":4,"hibernated":false,
"lastOperation":{"type":"Reconcile","state":"Processing","progress":40,"description":"Deploying DNS records","lastUpdateTime":"2026-01-02T03:04:05Z"}}}`

const seedJSON = `{"apiVersion":"core.gardener.cloud/v1beta1","kind":"Seed","metadata":{"name":"bench","generation":2},
"spec":{"provider":{"type":"bench","region":"region-0","zones":["region-0a","region-0b","region-0c"]},
"networks":{"pods":"10.1.0.0/16","nodes":"10.2.0.0/16","services":"10.3.0.0/16","blockCIDRs":["10.4.0.0/16"],"ipFamilies":["IPv4"]},
"dns":{"provider":{"type":"noop"}},"ingress":{"domain":"ingress.bench.example.test","controller":{"kind":"nginx"}},
"settings":{"excessCapacityReservation":{"enabled":true},"scheduling":{"visible":true},"verticalPodAutoscaler":{"enabled":true},
"dependencyWatchdog":{"weeder":{"enabled":true},"prober":{"enabled":true}},"topologyAwareRouting":{"enabled":false}}},
"status":{"clusterIdentity":"bench","kubernetesVersion":"v1.34.3","observedGeneration":2,"capacity":{"shoots":"250"},"allocatable":{"shoots":"250"},
"conditions":[{"type":"GardenletReady","status":"True","reason":"GardenletReady","message":"The agent reports that it is ready.",
"lastTransitionTime":"2026-01-02T03:04:05Z","lastUpdateTime":"2026-01-02T03:04:05Z"}]}}`

// New returns the Cluster of a shoot's namespace, with a Shoot, a Seed and the given CloudProfile.
func New(name string, profile []byte) *extensionsv1alpha1.Cluster {
	cluster := &extensionsv1alpha1.Cluster{Spec: extensionsv1alpha1.ClusterSpec{
		Shoot:        runtime.RawExtension{Raw: fmt.Appendf(nil, shootJSON, name)},
		Seed:         &runtime.RawExtension{Raw: []byte(seedJSON)},
		CloudProfile: runtime.RawExtension{Raw: profile},
	}}
	cluster.Name = name
	return cluster
}

// CloudProfile returns about size bytes: half opaque provider config, a quarter each machine types and regions.
func CloudProfile(size int) []byte {
	const frame = `{"apiVersion":"core.gardener.cloud/v1beta1","kind":"CloudProfile","metadata":{"name":"bench"},"spec":{"type":"bench",` +
		`"kubernetes":{"versions":[{"version":"1.34.3"}]},"providerConfig":{"images":[%s]},"machineTypes":[%s],"regions":[%s]}}`
	size -= len(frame)
	return fmt.Appendf(nil, frame,
		repeatUpTo(size/2, `{"architecture":"amd64","id":"image-%017[1]d","region":"region-%[1]d"}`),
		repeatUpTo(size/4, `{"architecture":"amd64","cpu":"4","gpu":"0","memory":"16Gi","name":"machine-%d","usable":true}`),
		repeatUpTo(size/4, `{"name":"region-%[1]d","zones":[{"name":"region-%[1]da"},{"name":"region-%[1]db"},{"name":"region-%[1]dc"}]}`))
}

func repeatUpTo(size int, format string) string {
	var items []string
	for i := 0; size > 0; i++ {
		items = append(items, fmt.Sprintf(format, i))
		size -= len(items[i]) + 1
	}
	return strings.Join(items, ",")
}
