package statusedit_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestStatusEdit(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Status")
}
