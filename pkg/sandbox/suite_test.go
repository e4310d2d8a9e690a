package sandbox_test

import (
	"testing"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestSandbox(t *testing.T) { specs.Run(t, "Sandbox") }
