package validate_test

import (
	"testing"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestValidate(t *testing.T) { specs.Run(t, "Validate") }
