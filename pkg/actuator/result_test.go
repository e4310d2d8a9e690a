package actuator_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

// multiError is HashiCorp's, as far as it is read.
type multiError []error

func (m multiError) Error() string          { return errors.Join(m...).Error() }
func (m multiError) WrappedErrors() []error { return m }

var _ = DescribeTableSubtree("ResultOf", func(join func(...error) error) {
	failure, progress := errors.New("no"), actuator.InProgress(40, "booting", time.Minute)

	DescribeTable("reads", func(want actuator.Result, errs ...error) {
		got := actuator.ResultOf(fmt.Errorf("wrapped: %w", join(errs...)))
		if want.Failed() {
			Expect(got.Message).To(HavePrefix("wrapped: "))
			got.Message = ""
		}
		Expect(got).To(Equal(want))
	},
		Entry("progress", actuator.Result{State: "Processing", Percent: 40, Message: "booting", Delay: time.Minute}, progress, progress),
		Entry("progress beside a repeat", actuator.Result{State: "Processing", Percent: 40, Message: "booting", Delay: time.Minute}, actuator.RepeatAfter(time.Hour), progress),
		Entry("a repeat", actuator.Result{State: "Succeeded", Repeat: true, Delay: time.Hour}, actuator.RepeatAfter(time.Hour)),
		Entry("a failure beside progress", actuator.Result{State: "Error"}, progress, failure),
		Entry("a delay", actuator.Result{State: "Error", Delay: time.Hour}, failure, actuator.RetryAfter(failure, time.Hour)),
		Entry("a mark on every branch", actuator.Result{State: "Error", Terminal: true}, actuator.Terminal(failure), actuator.Terminal(actuator.MadeNothing(failure))),
		Entry("a deadline", actuator.Result{State: "Error", TimedOut: true}, failure, context.DeadlineExceeded),
		Entry("a network's timeout", actuator.Result{State: "Error", TimedOut: true}, failure, os.ErrDeadlineExceeded),
	)
},
	Entry("in errors.Join", errors.Join),
	Entry("in an Aggregate", func(errs ...error) error { return utilerrors.NewAggregate(errs) }),
	Entry("in a multierror", func(errs ...error) error { return multiError(errs) }),
)
