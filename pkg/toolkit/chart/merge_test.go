package chart

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("A live text covers",
	func(live string, wanted any, covered bool) { Expect(covers(live, wanted)).To(Equal(covered)) },
	Entry("a quantity that the server respells", "1Gi", "1024Mi", true),
	Entry("one that was a number", "500m", 0.5, true),
	Entry("one with an exponent", "1e3", "10e2", true),
	Entry("none whose exponent would be dear to work out", "1e-9", "1e-99999", false),
)
