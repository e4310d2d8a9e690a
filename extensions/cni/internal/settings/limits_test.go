package settings_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trellis-kit/trellis/extensions/cni/internal/settings"
	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func networkWith(field string, value any) *extensionsv1alpha1.Network {
	raw, _ := json.Marshal(map[string]any{field: value})
	network := &extensionsv1alpha1.Network{Spec: extensionsv1alpha1.NetworkSpec{PodCIDR: "10.0.0.0/16", ServiceCIDR: "10.96.0.0/12"}}
	network.Spec.ProviderConfig = &runtime.RawExtension{Raw: raw}
	return network
}

func ranges(count int) (cidrs []string) {
	for i := range count {
		cidrs = append(cidrs, fmt.Sprintf("11.%d.%d.0/24", i/256, i%256))
	}
	return cidrs
}

var _ = DescribeTable("Under caps on memory and CPU, Resolve refuses", func(field string, value any, refusal string) {
	specs.Capped(func() {
		Expect(settings.Resolve(networkWith(field, value), nil)).Error().To(MatchError(ContainSubstring(refusal)))
	})
},
	Entry("one key, 10,000 times", "values", strings.Repeat("mtu: 1\n", 10_000), `line 2: key "mtu" already set`),
	Entry("values that nest 9,000 deep", "values", strings.Repeat("{a: ", 9000)+strings.Repeat("}", 9000), "limit of 100 levels"),
	Entry("values that aliases make 300 MB of", "values", "a: &a "+strings.Repeat("x", 100_000)+"\nb: ["+strings.Repeat("*a,", 3000)+"]", "limit of 128 KiB"),
	Entry("50,000 ranges", "additionalPodCIDRs", ranges(50_000), "more than the limit of 1000"),
)

var _ = It("holds a Shoot's pod ranges to the limit too", func() {
	shoot := "status: {networking: {pods: [10.0.0.0/16, " + strings.Join(ranges(1000), ", ") + "]}}"
	Expect(resolve("{}", shoot)).Error().To(MatchError(ContainSubstring("status.networking.pods has 1001 entries, more than the limit of 1000")))
})

var _ = DescribeTable("finds the range that another overlaps, in whichever order they come", func(last, overlapped string) {
	Expect(settings.Resolve(networkWith("additionalPodCIDRs", []string{"12.0.4.0/24", "9.0.0.0/16", "11.0.0.0/24", last}), nil)).
		Error().To(MatchError(ContainSubstring("overlaps the pod CIDR " + overlapped)))
},
	Entry("inside it", "9.0.200.0/24", "9.0.0.0/16"),
	Entry("around it", "12.0.0.0/8", "12.0.4.0/24"),
	Entry("from the same address", "11.0.0.0/25", "11.0.0.0/24"),
)

// BenchmarkResolve compares a usual providerConfig with one of ten times its size.
func BenchmarkResolve(b *testing.B) {
	run := func(field string, size int, value any) {
		network := networkWith(field, value)
		b.Run(fmt.Sprint(field, "/", size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := settings.Resolve(network, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	for _, keys := range []int{300, 3000} {
		var text []byte
		for i := range keys {
			text = fmt.Appendf(text, "key%04d: {enabled: true}\n", i)
		}
		run("values", keys, string(text))
	}
	for _, count := range []int{100, 1000} {
		run("additionalPodCIDRs", count, ranges(count))
	}
}
