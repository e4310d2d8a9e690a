// Package statusupdater has every rule for the status of an extension object, and makes every write to it.
//
// The reconciler uses an [Updater], and so can a controller of your own. Actuators do not need one: the framework
// saves what they change in memory.
package statusupdater

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/internal/contract"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/internal/patch"
	"github.com/trellis-kit/trellis/internal/redact"
	"github.com/trellis-kit/trellis/pkg/actuator"
)

// maxText bounds a provider's text, so that it cannot make a status too large to store.
const maxText = 4096

// ErrRejected says that the API server will never take a provider's changes. The status shows that as a failure.
var ErrRejected = errors.New("the status that the provider left cannot be stored")

// Updater writes status. Each method makes one write at most, as [Patch] does: it leaves obj as it is, and returns
// the newest version that it knows, on errors too. Only Client is required.
type Updater[T actuator.Object] struct {
	// Client must read from the API server, not from a cache.
	Client client.Client
	// Clock defaults to real time.
	Clock clock.PassiveClock
	// Mask, if set, takes credentials out of a provider's text.
	Mask func(string) string
	// Precondition, if set, is shown each version before it is changed. Its error abandons the write.
	Precondition func(T) error
}

// Changes are what a provider did to its copy of an object. Of these only the changes to status are stored, and
// none to what belongs to the framework. A nil *Changes means none.
type Changes[T actuator.Object] struct {
	Before, After T
}

// Processing stores that the attempt has begun.
func (u Updater[T]) Processing(ctx context.Context, obj T, a *Attempt) (T, error) {
	return u.write(ctx, obj, nil, false, func(obj T) {
		a.nothingBefore = contract.NothingCreated(obj)
		u.begin(obj, a)
	})
}

// Begun returns a copy of the object as [Updater.Processing] would store it, and writes nothing.
func (u Updater[T]) Begun(obj T, a *Attempt) T {
	obj = objects.Copy(obj)
	u.begin(obj, a)
	return obj
}

// Save stores a provider's changes without an outcome. If an attempt is given and the object has no operation yet,
// the same write stores that it has begun.
func (u Updater[T]) Save(ctx context.Context, obj T, a *Attempt, changes *Changes[T]) (T, error) {
	return u.write(ctx, obj, changes, false, func(obj T) {
		if a != nil && obj.GetExtensionStatus().GetLastOperation() == nil {
			u.begin(obj, a)
		}
	})
}

// Outcome stores how the attempt ended, along with the provider's changes. An outcome that the status shows already
// is written only every five minutes, as a sign of life, and the success of a resync never. See [ErrRejected].
func (u Updater[T]) Outcome(ctx context.Context, obj T, a *Attempt, outcome Outcome, changes *Changes[T]) (T, error) {
	if outcome.State == "" {
		return obj, errors.New("the outcome has no state; make its Result with actuator.ResultOf")
	}
	end := func(obj T) { a.end(obj, outcome, u.describe(obj, a, outcome.Result), u.now()) }
	obj, err := u.write(ctx, obj, changes, true, end)
	if changes == nil || !patch.Rejected(err) {
		return obj, err
	}
	rejection := fmt.Errorf("%w: %w", ErrRejected, err)
	failure := actuator.ResultOf(rejection)
	if failure.Message = u.present(failure.Message, maxText/2); outcome.Failed() {
		failure.Message, failure.Codes = u.present(outcome.Message, maxText/3)+"; and "+failure.Message, outcome.Codes
	}
	outcome.Result = failure
	obj, err = u.write(ctx, obj, nil, true, end)
	return obj, cmp.Or(err, rejection)
}

// Health stores a condition for each finding, along with the provider's changes. See [ErrRejected].
func (u Updater[T]) Health(ctx context.Context, obj T, findings []actuator.Health, changes *Changes[T]) (T, error) {
	var rejection error
	set := func(obj T) {
		for _, finding := range findings {
			if rejection != nil {
				finding.Message += " (" + rejection.Error() + ")"
			}
			finding.Message = u.present(finding.Message, maxText)
			setHealth(obj, finding, u.now())
		}
	}
	obj, err := u.write(ctx, obj, changes, false, set)
	if changes == nil || !patch.Rejected(err) {
		return obj, err
	}
	rejection = fmt.Errorf("%w: %w", ErrRejected, err)
	obj, err = u.write(ctx, obj, nil, false, set)
	return obj, cmp.Or(err, rejection)
}

// Patch applies change to a copy of obj and stores the difference in status, under obj's resourceVersion. After
// a conflict or a lost reply it reads the object, applies change again and retries, so the client must not read from
// a cache. It writes nothing if nothing differs, and returns the newest version it knows, on errors too.
func Patch[T actuator.Object](ctx context.Context, c client.Client, obj T, change func(T) error) (T, error) {
	return patch.Status(ctx, c, obj, change)
}

// write keeps Ready from staying True over a pending request, unless the edit is an outcome and sees to that itself.
// It does so only along with another change, since the request's own Processing follows soon.
func (u Updater[T]) write(ctx context.Context, obj T, changes *Changes[T], hasOutcome bool, edit func(T)) (T, error) {
	if changes.reread() && changes.After.GetResourceVersion() != obj.GetResourceVersion() {
		// The provider has written the object itself. If this read fails, the write meets a conflict and reads again.
		obj, _ = patch.Refresh(ctx, u.Client, obj)
	}
	return Patch(ctx, u.Client, obj, func(obj T) error {
		if u.Precondition != nil {
			if err := u.Precondition(obj); err != nil {
				return err
			}
		}
		found := obj
		if contract.Request(obj) != "" {
			found = objects.Copy(obj)
		}
		if err := changes.carry(obj); err != nil {
			return err
		}
		if edit(obj); !hasOutcome && !reflect.DeepEqual(found, obj) {
			withdrawReady(obj, metav1.NewTime(u.now()))
		}
		return nil
	})
}

func (u Updater[T]) begin(obj T, a *Attempt) {
	a.begin(obj, u.describe(obj, a, actuator.Result{State: stateProcessing}), u.now())
}

// describe words a result as Gardener's library does.
func (u Updater[T]) describe(obj T, a *Attempt, result actuator.Result) string {
	kind, _ := u.Client.GroupVersionKindFor(obj) // The write reports a kind that is unknown.
	stem := "reconcil"
	if a.Type != typeCreate && a.Type != "" {
		stem = strings.TrimSuffix(strings.ToLower(string(a.Type)), "e")
	}
	switch {
	case result.State == stateSucceeded:
		return fmt.Sprintf("Successfully %sed %s", stem, kind.Kind)
	case result.Failed():
		return u.present(fmt.Sprintf("Error %sing %s: %s", stem, kind.Kind, result.Message), maxText)
	case result.Message != "":
		return u.present(result.Message, maxText)
	}
	return fmt.Sprintf("%s%sing the %s", strings.ToUpper(stem[:1]), stem[1:], kind.Kind)
}

// present masks before it cuts, or half a credential could stay.
func (u Updater[T]) present(text string, limit int) string {
	if u.Mask != nil {
		text = u.Mask(text)
	}
	return redact.Truncate(text, limit)
}

func (u Updater[T]) now() time.Time {
	if u.Clock == nil {
		return time.Now()
	}
	return u.Clock.Now()
}
