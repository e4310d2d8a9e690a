package dnszone_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
	"github.com/trellis-kit/trellis/pkg/toolkit/dnszone"
)

func TestDNSZone(t *testing.T) { specs.Run(t, "DNS zones") }

var _ = DescribeTable("Find", func(name, id string) {
	zones := map[string]string{"example.test": "outer", "Shoots.Example.test.": "inner", "shoots.example.test": "inner-twin"}
	Expect(dnszone.Find(zones, name)).To(Equal(id))
},
	Entry("takes the innermost zone", "*.api.shoots.example.test", "inner"),
	Entry("takes a zone for its own apex", "EXAMPLE.test.", "outer"),
	Entry("compares whole labels", "offshoots.example.test", "outer"),
	Entry("finds none for a name outside", "counterexample.test", ""),
)
