// Package lazylog spares a pass that logs nothing, as most do, the work of encoding its logger's values.
package lazylog

import (
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
)

// New returns a logger that writes the same lines as the given one.
func New(log logr.Logger) logr.Logger {
	if log.GetSink() == nil {
		return log
	}
	return log.WithSink(sink{LogSink: log.WithCallDepth(1).GetSink()})
}

// sink adds its pairs to each line.
type sink struct {
	logr.LogSink
	pairs []any
}

func (s sink) Info(level int, msg string, pairs ...any) {
	s.LogSink.Info(level, msg, slices.Concat(s.pairs, pairs)...)
}

func (s sink) Error(err error, msg string, pairs ...any) {
	s.LogSink.Error(err, msg, slices.Concat(s.pairs, pairs)...)
}

// WithValues holds back only what cannot change before a line is written.
func (s sink) WithValues(pairs ...any) logr.LogSink {
	all := slices.Concat(s.pairs, pairs)
	if len(pairs)%2 != 0 || slices.ContainsFunc(pairs, mayChange) {
		return sink{LogSink: s.LogSink.WithValues(all...)}
	}
	return sink{s.LogSink, all}
}

func mayChange(value any) bool {
	switch value.(type) {
	case string, types.UID, klog.ObjectRef: // What controller-runtime adds for each pass.
		return false
	}
	return true
}

func (s sink) WithName(name string) logr.LogSink { return sink{s.LogSink.WithName(name), s.pairs} }

func (s sink) WithCallDepth(depth int) logr.LogSink {
	return sink{logr.Logger{}.WithSink(s.LogSink).WithCallDepth(depth).GetSink(), s.pairs}
}
