package mock_test

import (
	"errors"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"go.uber.org/mock/gomock"

	"github.com/trellis-kit/trellis/pkg/actuator/mock"
)

func ExampleNewMockActuator() {
	var t *testing.T // the test's own

	act := mock.NewMockActuator[*extensionsv1alpha1.DNSRecord](gomock.NewController(t))
	act.EXPECT().Reconcile(gomock.Any(), gomock.Any(), gomock.Any(), gomock.Any()).Return(errors.New("no zone"))
}
