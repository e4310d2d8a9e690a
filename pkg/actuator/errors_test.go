package actuator_test

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

const (
	quota     = gardencorev1beta1.ErrorInfraQuotaExceeded
	forbidden = gardencorev1beta1.ErrorInfraUnauthorized
	badConfig = gardencorev1beta1.ErrorConfigurationProblem
)

var errCloud = errors.New("the cloud said no")

var _ = Describe("Error values", func() {
	It("survive one another and wrapping, and keep the cause's text", func() {
		err := fmt.Errorf("creating: %w", actuator.MadeNothing(actuator.RetryAfter(actuator.Terminal(actuator.WithCodes(errCloud, quota)), time.Minute)))

		Expect(err).To(And(MatchError(actuator.ErrMadeNothing), MatchError(actuator.ErrTerminal), MatchError(errCloud)))
		Expect(err).To(MatchError("creating: the cloud said no"))
		Expect(actuator.Codes(err)).To(ConsistOf(quota))
		retry, _ := errors.AsType[*actuator.RetryAfterError](err)
		Expect(retry).To(HaveField("Delay", time.Minute))
	})

	It("are not mistaken for one another", func() {
		Expect(actuator.Terminal(errCloud)).NotTo(MatchError(actuator.ErrMadeNothing))
		Expect(actuator.MadeNothing(errCloud)).NotTo(MatchError(actuator.ErrTerminal))
	})

	It("leave nil as it is", func() {
		Expect(actuator.Terminal(actuator.MadeNothing(actuator.WithCodes(nil, quota)))).To(Succeed())
	})

	It("give the codes of every branch once", func() {
		err := utilerrors.NewAggregate([]error{
			actuator.WithCodes(errCloud, quota),
			errors.Join(errCloud, actuator.WithCodes(actuator.WithCodes(errCloud, badConfig), quota)),
		})
		Expect(actuator.Codes(err)).To(HaveExactElements(badConfig, quota))
	})
})

var _ = DescribeTable("A Classifier",
	func(err error, want ...gardencorev1beta1.ErrorCode) {
		classifier := actuator.Classifier{quota: regexp.MustCompile(`LimitExceeded`), forbidden: regexp.MustCompile(`(?i)denied`)}
		Expect(classifier.Classify(err)).To(MatchError(err))
		Expect(actuator.Codes(classifier.Classify(err))).To(ConsistOf(want))
	},
	Entry("leaves unknown text alone", errCloud),
	Entry("gives every matching code", errors.New("access denied: VcpuLimitExceeded"), quota, forbidden),
	Entry("respects codes that are there", actuator.WithCodes(errors.New("denied"), badConfig), badConfig),
)
