package redact_test

import (
	"testing"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestRedact(t *testing.T) { specs.Run(t, "Redact") }
