package cloud

import "context"

// Refuse answers every call with the reply, and does nothing.
func Refuse(reply Reply) Behaviour {
	return func(context.Context, Call, func() Reply) Reply { return reply }
}

// LoseReply carries out Reconcile and Restore, and then reports a failure all the same.
func LoseReply(_ context.Context, call Call, carryOut func() Reply) Reply {
	reply := carryOut()
	if call.Method == "Reconcile" || call.Method == "Restore" {
		return Reply{Error: "the reply was lost"}
	}
	return reply
}

// HoldUntil carries out each call, but answers only once the channel is closed or the caller has died.
func HoldUntil(released <-chan struct{}) Behaviour {
	return func(ctx context.Context, _ Call, carryOut func() Reply) Reply {
		reply := carryOut()
		select {
		case <-released:
		case <-ctx.Done():
		}
		return reply
	}
}
