package operation_test

import (
	"testing"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestOperation(t *testing.T) { specs.Run(t, "Operation") }
