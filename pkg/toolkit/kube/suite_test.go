package kube_test

import (
	"testing"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestKube(t *testing.T) { specs.Run(t, "Kube") }
