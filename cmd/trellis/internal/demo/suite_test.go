package demo

import (
	"testing"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestDemo(t *testing.T) { specs.Run(t, "Demo") }
