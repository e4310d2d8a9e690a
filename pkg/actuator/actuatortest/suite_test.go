package actuatortest

import (
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

func TestActuatorTest(t *testing.T) {
	RegisterFailHandler(Fail)
	log.SetLogger(GinkgoLogr)
	RunSpecs(t, "Test kit")
}

// server is a real API server.
var server *rest.Config

var _ = BeforeSuite(func() { server = StartAPIServer(GinkgoT()) })

// spy is a test whose log can be read.
type spy struct {
	TB
	logged string
}

func (s *spy) Logf(format string, args ...any) { s.logged += fmt.Sprintf(format, args...) }

// doomed is a test that is meant to fail.
type doomed struct{ TB }

type fatal string

func (doomed) Fatalf(format string, args ...any) { panic(fatal(fmt.Sprintf(format, args...))) }

// failureOf returns the message with which a test fails, or "" if it passes.
func failureOf(test func(TB)) (message string) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case fatal:
			message = string(value)
			GinkgoWriter.Println(message)
		default:
			panic(value)
		}
	}()
	test(doomed{GinkgoT()})
	return ""
}
