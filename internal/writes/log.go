// Package writes notes what a call writes through Kubernetes clients, or turns those writes into dry runs. The
// [Log] travels in the context, so one client can serve real calls and plans at once.
package writes

import (
	"context"
	"encoding/json"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Target is an object in some cluster.
type Target struct {
	// Cluster is empty for the one that holds the extension objects.
	Cluster string
	Kind    schema.GroupKind
	client.ObjectKey
	// Subresource is set for a write whose effect on the object is not known, such as one to scale.
	Subresource string
}

// Write is all that has happened to a target. Its sides are JSON, or nil where the object does not exist.
type Write struct {
	Target
	Before, After []byte
}

// Log has the writes of one call. It is safe for concurrent use.
type Log struct {
	// Dry makes every write a dry run. Get then shows what the writes would have left; List does not.
	Dry bool
	// Subject is the call's own object, whose status is no change to the world.
	Subject Target
	// OnSecret, if set, is shown each Secret that is read or written.
	OnSecret func(*corev1.Secret)

	// outer is the log that the context had before. A dry run also sees the objects that this one pretends are stored.
	outer *Log

	mu       sync.Mutex
	writes   []*Write
	byTarget map[Target]*Write
}

type logKey struct{}

// noted takes the log's place in the context of a request that has been through a [Recording] client.
type noted struct{}

// Into returns a context whose writes go to the log.
func (l *Log) Into(ctx context.Context) context.Context {
	l.outer = logOf(ctx)
	return context.WithValue(ctx, logKey{}, l)
}

// InPlan reports whether the context is that of a dry run.
func InPlan(ctx context.Context) bool {
	log := logOf(ctx)
	return log != nil && log.Dry
}

// Noted reports whether a request comes from a [Recording] client that has found a log.
func Noted(ctx context.Context) bool { return ctx.Value(logKey{}) == noted{} }

func passOn(ctx context.Context) context.Context { return context.WithValue(ctx, logKey{}, noted{}) }

// Logged reports whether anyone notes the writes of this context.
func Logged(ctx context.Context) bool { return logOf(ctx) != nil }

// Delegated notes a write that the call has asked a controller to make.
func Delegated(ctx context.Context, w Write) {
	if log := logOf(ctx); log != nil {
		log.note(w.Target, w.Before, w.After)
	}
}

func logOf(ctx context.Context) *Log {
	l, _ := ctx.Value(logKey{}).(*Log)
	return l
}

// Pretend makes a dry log, and those within its context, act as if the object were stored.
func (l *Log) Pretend(target Target, obj client.Object) error {
	content, err := json.Marshal(obj)
	if err == nil {
		l.note(target, nil, content)
	}
	return err
}

// Writes returns the writes in the order of their first, apart from those to the subject.
func (l *Log) Writes() (writes []Write) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.writes {
		if w.Target != l.Subject {
			writes = append(writes, *w)
		}
	}
	return writes
}

func (l *Log) note(target Target, before, after []byte) {
	l.showSecret(target, before)
	if secret := l.showSecret(target, after); secret != nil && len(secret.StringData) > 0 {
		after = withoutStringData(secret)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byTarget[target] == nil {
		if l.byTarget == nil {
			l.byTarget = map[Target]*Write{}
		}
		l.byTarget[target] = &Write{Target: target, Before: before}
		l.writes = append(l.writes, l.byTarget[target])
	}
	l.byTarget[target].After = after
}

// pretended returns what dry runs have left of a target, if any has touched it.
func (l *Log) pretended(target Target) (content []byte, touched bool) {
	if l == nil || !l.Dry {
		return nil, false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if w := l.byTarget[target]; w != nil {
		return w.After, true
	}
	return l.outer.pretended(target)
}

// showRead shows a copy, since the reader may go on to change its own.
func (l *Log) showRead(target Target, obj client.Object) {
	if secret, typed := obj.(*corev1.Secret); typed && l.OnSecret != nil {
		l.OnSecret(secret.DeepCopy())
		return
	}
	content, _ := json.Marshal(obj)
	l.showSecret(target, content)
}

// showSecret returns nil for any other kind. The Secret has its stringData in its data too, as a server would put it.
func (l *Log) showSecret(target Target, content []byte) *corev1.Secret {
	secret := &corev1.Secret{Data: map[string][]byte{}}
	if !target.IsSecret() || json.Unmarshal(content, secret) != nil {
		return nil
	}
	for key, value := range secret.StringData {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[key] = []byte(value)
	}
	if l.OnSecret != nil {
		l.OnSecret(secret)
	}
	return secret
}

func withoutStringData(secret *corev1.Secret) []byte {
	stored := *secret
	stored.StringData = nil
	content, _ := json.Marshal(&stored) // It was JSON a moment ago.
	return content
}

// IsSecret reports whether the target's content must not be shown.
func (t Target) IsSecret() bool { return t.Kind == schema.GroupKind{Kind: "Secret"} }
