package actuator_test

import (
	"testing"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestActuator(t *testing.T) { specs.Run(t, "Actuator") }
