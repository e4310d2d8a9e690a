package lazylog_test

import (
	"errors"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	"k8s.io/klog/v2"

	"github.com/trellis-kit/trellis/pkg/controller/internal/lazylog"
)

func helper(log logr.Logger) { log.WithCallDepth(1).Info("from a helper") }

func linesOf(wrap func(logr.Logger) logr.Logger) (lines []string) {
	note := func(name, line string) { lines = append(lines, name+" "+line) }
	log := wrap(funcr.New(note, funcr.Options{LogCaller: funcr.All})).WithValues("object", klog.KRef("a", "b"), "name", "b")
	one, other := log.WithValues("branch", "one"), log.WithName("named").WithValues("branch", "other")
	one.Info("first", "n", 1)
	other.Error(errors.New("boom"), "second")
	helper(other)
	one.V(1).Info("unseen")
	changing := []string{"before"}
	later := one.WithValues("list", changing).WithValues("last", "value")
	changing[0] = "after"
	later.Info("third")
	return lines
}

func TestLinesAreTheSame(t *testing.T) {
	plain := linesOf(func(log logr.Logger) logr.Logger { return log })
	NewWithT(t).Expect(linesOf(lazylog.New)).To(And(HaveLen(4), Equal(plain)))
}

func TestNothingIsEncodedWithoutALine(t *testing.T) {
	encoded := 0
	count := func(pairs []any) []any { encoded += len(pairs); return pairs }
	log := lazylog.New(funcr.New(func(_, _ string) {}, funcr.Options{RenderValuesHook: count}))
	log.WithValues("object", klog.KRef("a", "b"), "name", "b").V(1).Info("unseen")
	NewWithT(t).Expect(encoded).To(BeZero())
}
