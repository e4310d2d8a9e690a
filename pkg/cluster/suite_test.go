package cluster_test

import (
	"testing"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestCluster(t *testing.T) { specs.Run(t, "Cluster") }
