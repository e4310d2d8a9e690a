package actuatortest

import (
	"context"
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/internal/testenv/specs"
)

func TestActuatorTest(t *testing.T) {
	log.SetLogger(GinkgoLogr)
	specs.Run(t, "Test kit")
}

var serverConfig *rest.Config

var startServer = specs.Once(func(context.Context) {
	specs.Needs("kube-apiserver and etcd")
	serverConfig = StartAPIServer(forSuite{GinkgoT()})
})

// server returns a real API server.
func server() *rest.Config {
	startServer()
	return serverConfig
}

type forSuite struct{ TB }

func (forSuite) Cleanup(clean func()) { specs.Cleanup(clean) }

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
