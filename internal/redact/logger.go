package redact

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
)

// Logger returns a logger that masks messages, errors and values.
func (m *Mask) Logger(log logr.Logger) logr.Logger {
	if log.GetSink() == nil {
		return log
	}
	return log.WithSink(sink{LogSink: log.WithCallDepth(1).GetSink(), mask: m})
}

type sink struct {
	logr.LogSink
	mask *Mask
}

func (s sink) Info(level int, msg string, pairs ...any) {
	s.LogSink.Info(level, s.mask.Apply(msg), s.values(pairs)...)
}

func (s sink) Error(err error, msg string, pairs ...any) {
	if err != nil {
		if masked := s.mask.Apply(err.Error()); masked != err.Error() {
			err = errors.New(masked)
		}
	}
	s.LogSink.Error(err, s.mask.Apply(msg), s.values(pairs)...)
}

func (s sink) WithValues(pairs ...any) logr.LogSink {
	return sink{LogSink: s.LogSink.WithValues(s.values(pairs)...), mask: s.mask}
}

func (s sink) WithName(name string) logr.LogSink {
	return sink{LogSink: s.LogSink.WithName(name), mask: s.mask}
}

// values turns a value into text only if it holds a credential, so that the others keep their structure.
func (s sink) values(pairs []any) []any {
	pairs = slices.Clone(pairs)
	for i := 1; i < len(pairs); i += 2 {
		text := fmt.Sprintf("%s", pairs[i])
		if masked := s.mask.Apply(text); masked != text {
			pairs[i] = masked
		}
	}
	return pairs
}
