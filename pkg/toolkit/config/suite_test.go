package config_test

import (
	"testing"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestConfig(t *testing.T) { specs.Run(t, "Config") }
