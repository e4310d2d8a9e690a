package demo

import (
	"context"
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The probe", func() {
	right := []string{secondAddress}

	// run gives the third query, and only that one, the given reply.
	run := func(ctx context.Context, values []string, failure error) error {
		queries, replied := 0, make(chan struct{})
		p := &probe{want: right, alert: func(string) {}, lookup: func(context.Context) ([]string, error) {
			if queries++; queries != 3 {
				return right, nil
			}
			close(replied)
			return values, failure
		}}
		return p.during(ctx, func() error { <-replied; return nil })
	}

	It("passes when every answer is right", func(ctx SpecContext) {
		Expect(run(ctx, right, nil)).To(Succeed())
	})

	DescribeTable("fails on a single bad answer",
		func(ctx SpecContext, values []string, failure error, verdict string) {
			Expect(run(ctx, values, failure)).To(MatchError(HaveSuffix(verdict)))
		},
		Entry("an old value", []string{firstAddress}, nil, "1 were wrong and 0 were missing"),
		Entry("a value too many", []string{firstAddress, secondAddress}, nil, "1 were wrong and 0 were missing"),
		Entry("no record", nil, nil, "0 were wrong and 1 were missing"),
		Entry("no reply", nil, errors.New("timeout"), "0 were wrong and 1 were missing"),
	)

	It("passes on the failure of the work", func(ctx SpecContext) {
		p := &probe{want: right, lookup: func(context.Context) ([]string, error) { return right, nil }}
		Expect(p.during(ctx, func() error { return errors.New("no restore") })).To(MatchError("no restore"))
	})
})
