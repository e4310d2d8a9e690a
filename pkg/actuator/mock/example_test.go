package mock_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"go.uber.org/mock/gomock"

	"github.com/trellis-kit/trellis/pkg/actuator/mock"
)

func ExampleNewMockActuator() {
	t := new(testing.T) // A test passes its own.
	act := mock.NewMockActuator[*extensionsv1alpha1.DNSRecord](gomock.NewController(t))
	act.EXPECT().Reconcile(gomock.Any(), gomock.Any(), gomock.Any(), gomock.Any()).Return(errors.New("no zone"))

	fmt.Println(act.Reconcile(context.Background(), logr.Discard(), &extensionsv1alpha1.DNSRecord{}, nil))
	// Output: no zone
}
