package testenv_test

import (
	"testing"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestTestenv(t *testing.T) { specs.Run(t, "Testenv") }
