package controller

import (
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/trellis-kit/trellis/internal/spans"
	"github.com/trellis-kit/trellis/pkg/operation"
)

// operateTraced makes a try at an operation one trace, with the writes before and after its call.
func (r *Reconciler[T]) operateTraced(ctx context.Context, s *subject[T], t *task) result {
	ctx, span := spans.Operation(ctx, t.name()+" "+r.kind.Kind, s.mask.Apply)
	if span == nil {
		return r.operate(ctx, s, t)
	}
	if id := span.TraceID(); id != "" {
		ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("trace_id", id))
	}
	res := r.operate(ctx, s, t)
	attributes := spans.Attributes{
		"trellis.kind": r.kind.Kind, "trellis.type": s.obj.GetExtensionSpec().GetExtensionType(), "trellis.operation": t.name(),
		"k8s.namespace.name": s.obj.GetNamespace(), "trellis.name": s.obj.GetName(), "trellis.result": stateLabels[res.State],
	}
	var failure string
	switch {
	case res.postponed, res.overtaken, res.interrupted:
		attributes["trellis.result"] = "deferred"
	case res.Failed():
		var codes []string
		for _, code := range res.Codes {
			codes = append(codes, string(code))
		}
		failure, attributes["trellis.codes"] = res.Message, strings.Join(codes, ",")
	case res.State == "" && t.work.action == operation.ActionCall && !s.history.lastWrite.gone:
		failure = "a write to the object has failed"
	}
	span.End(attributes, failure)
	return res
}

// name is the operation as metrics, logs and traces have it.
func (t *task) name() string {
	switch {
	case t.attempt.Resync:
		return "resync"
	case t.work.orphan:
		return "orphan"
	case t.work.force:
		return "force-delete"
	}
	return strings.ToLower(string(t.work.operation))
}
