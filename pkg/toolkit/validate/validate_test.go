package validate_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/trellis-kit/trellis/pkg/toolkit/validate"
)

func cidrs(values ...string) (list []validate.CIDR) {
	for i, value := range values {
		list = append(list, validate.CIDR{Path: field.NewPath("n").Index(i), Value: value})
	}
	return list
}

func fieldsOf(errs field.ErrorList) (fields []string) {
	for _, err := range errs {
		fields = append(fields, err.Field)
	}
	return fields
}

var _ = Describe("CIDRs", func() {
	It("must be unambiguous", func() {
		for _, good := range cidrs("10.0.0.0/8", "0.0.0.0/0", "2001:DB8::/32") {
			Expect(good.Validate()).To(BeEmpty())
		}
		for _, bad := range cidrs("", "10.0.0.0", "10.0.0.1/8", "010.0.0.0/8", "10.0.0.0/08", " 10.0.0.0/8", "::ffff:10.0.0.0/104", "fe80::%eth0/64") {
			Expect(fieldsOf(bad.Validate())).To(ContainElement(bad.Path.String()), bad.Value)
		}
	})

	It("are compared with one, passing over the malformed", func() {
		n := cidrs("10.0.0.0/16", "10.0.1.0/24", "10.0.0.0/8", "11.0.0.0/16", "::/0", "oops", "10.0.0.0/16")
		Expect(fieldsOf(n[0].Contains(n[1:]...))).To(Equal([]string{"n[2]", "n[3]", "n[4]"}))
		Expect(fieldsOf(n[0].Excludes(n[1:]...))).To(Equal([]string{"n[1]", "n[2]", "n[6]"}))
		Expect(n[5].Contains(n...)).To(BeEmpty())
		Expect(n[0].Contains(n[3]).ToAggregate()).To(MatchError(`n[3]: Invalid value: "11.0.0.0/16": must lie within n[0] (10.0.0.0/16)`))
	})

	It("get one error each when they must be disjoint", func() {
		errs := validate.Disjoint(cidrs("10.2.0.0/16", "oops", "10.1.0.0/16", "10.0.0.0/8", "::/0", "11.0.0.0/8", "11.0.0.0/8", "11.0.0.0/8", "")...)
		Expect(fieldsOf(errs)).To(ConsistOf("n[0]", "n[2]", "n[6]", "n[7]"))
	})
})

var _ = DescribeTable("A list that is only added to", func(updated []string, errors int) {
	Expect(validate.AppendOnly(updated, []string{"a", "b"}, field.NewPath("zones"))).To(HaveLen(errors))
},
	Entry(nil, []string{"a", "b"}, 0), Entry(nil, []string{"a", "b", "c"}, 0),
	Entry(nil, []string{"a"}, 1), Entry(nil, []string{"b", "a"}, 1), Entry(nil, []string{"a", "c", "b"}, 1),
)

var _ = DescribeTable("A feature gate", func(name string, value bool, version, refusal string) {
	errs := validate.FeatureGates(map[string]bool{name: value}, version, field.NewPath("gates"))
	if refusal == "" {
		Expect(errs).To(BeEmpty())
	} else {
		Expect(errs.ToAggregate()).To(MatchError(ContainSubstring(refusal)))
	}
},
	Entry("that is free", "APIResponseCompression", false, "1.34.2", ""),
	Entry("of client-go", "WatchListClient", true, "v1.33.0-gke.1", ""),
	Entry("for all betas", "AllBeta", false, "1.34", ""),
	Entry("that is locked to that value", "AnyVolumeDataSource", true, "1.34.2", ""),
	Entry("that is locked to the other", "AnyVolumeDataSource", false, "1.34.2", "gates.AnyVolumeDataSource: Forbidden: is locked to true in Kubernetes 1.34"),
	Entry("that was removed", "AnyVolumeDataSource", true, "1.37.0", "Forbidden: Kubernetes 1.37 has no such feature gate, though"),
	Entry("that is misspelt", "watchlist", true, "1.34.2", `Invalid value: "watchlist": Kubernetes 1.34 has no such feature gate; correct its name`),
	Entry("of a later version", "Novel", true, "1.99.0", ""),
	Entry("of an earlier version", "Ancient", true, "1.32.0", ""),
	Entry("whose name would end the flag", "A=true,B", true, "1.99.0", "only letters and digits"),
	Entry("of no version", "WatchList", true, "latest", "give one such as"),
)
