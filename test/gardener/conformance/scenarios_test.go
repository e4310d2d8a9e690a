package conformance

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/trellis-kit/trellis/internal/testenv"
	"github.com/trellis-kit/trellis/internal/testenv/cloud"
)

func crashAfterConsuming(ctx context.Context, t *trial) string {
	s, door, kubeconfig := newShoot(ctx), testenv.OpenDoor(source.Config()), filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	DeferCleanup(door.Close)
	Expect(os.WriteFile(kubeconfig, door.Kubeconfig(), 0o600)).To(Succeed())
	provider := t.start(ctx, kubeconfig)
	deploy(ctx, t.flow(s, first))
	t.catchUp(ctx)
	door.Disturb(testenv.Always, func(r testenv.Request) bool {
		return path.Base(r.Path) == s.Name && strings.Contains(r.Body, `"gardener.cloud/operation":null`)
	}, killOnceStored(provider))
	Expect(t.flow(s, second).Deploy(ctx)).To(Succeed())
	Eventually(provider).Should(gexec.Exit())

	t.start(ctx, source.Kubeconfig())
	done := t.comesTrue(ctx, func() bool { return theCloud.Resource(s.Name).Address == second })
	return either(done, "the request is carried out", "the request is lost")
}

// killOnceStored kills the writer before it gets the reply to a write that has succeeded.
func killOnceStored(writer *gexec.Session) testenv.Fault {
	return func(_ *http.Request, send testenv.Send) (*http.Response, error) {
		response, err := send()
		if err == nil && response.StatusCode == http.StatusOK {
			<-writer.Kill().Exited
		}
		return response, err
	}
}

func errAfterMaking(ctx context.Context, t *trial) string {
	s := newShoot(ctx)
	t.start(ctx, source.Kubeconfig())
	theCloud.Behave(s.Name, cloud.LoseReply)
	Expect(t.flow(s, first).Deploy(ctx)).To(Succeed())
	Eventually(s.lastError(ctx, recordKind)).ShouldNot(BeNil())
	Expect(theCloud.Resource(s.Name).Address).To(Equal(first))

	destroy(ctx, t.flow(s, first))
	return either(theCloud.Resource(s.Name).Address == "", "the record is deleted", "the record leaks")
}

func migrateDuringRestore(ctx context.Context, t *trial) string {
	waiting := make([]shoot, racedShoots)
	for i := range waiting {
		waiting[i] = newShoot(ctx)
	}
	t.start(ctx, source.Kubeconfig())
	for _, s := range waiting {
		released, f := make(chan struct{}), t.flow(s, first)
		theCloud.Behave(s.Name, cloud.HoldUntil(released))
		Expect(f.Restore(ctx, &gardencorev1beta1.ShootState{})).To(Succeed())
		Eventually(s.calls).Should(ContainElement("Restore"))
		Expect(f.Migrate(ctx)).To(Succeed())
		close(released)
	}
	t.comesTrue(ctx, func() bool {
		waiting = slices.DeleteFunc(waiting, func(s shoot) bool { return slices.Contains(s.calls(), "Migrate") })
		return len(waiting) == 0
	})
	return fmt.Sprintf("lost in %d of %d tries", len(waiting), racedShoots)
}

func keepFailingRestore(ctx context.Context, t *trial) string {
	s := newShoot(ctx)
	t.start(ctx, source.Kubeconfig())
	theCloud.Behave(s.Name, unavailable)
	Expect(t.flow(s, first).Restore(ctx, &gardencorev1beta1.ShootState{})).To(Succeed())
	Eventually(s.calls).ShouldNot(BeEmpty())
	time.Sleep(grace) // The period in which calls are counted.

	calls := theCloud.Calls(s.Name)
	end := calls[0].At.Add(grace)
	calls = slices.DeleteFunc(calls, func(call cloud.Call) bool { return call.At.After(end) })
	// Gardener's own backoff, which doubles from 5 ms, would allow ten.
	return fmt.Sprintf("%s: %d calls in %s", either(len(calls) <= 10, "backs off", "no backoff"), len(calls), grace)
}

func panicInActuator(ctx context.Context, t *trial) string {
	s := newShoot(ctx)
	t.start(ctx, source.Kubeconfig())
	theCloud.Behave(s.Name, cloud.Refuse(cloud.Reply{Panic: true, Error: "out of range"}))
	Expect(t.flow(s, first).Deploy(ctx)).To(Succeed())
	Eventually(s.calls).ShouldNot(BeEmpty())

	var state gardencorev1beta1.LastOperationState
	shown := t.comesTrue(ctx, func() bool {
		status := s.read(ctx, recordKind).GetExtensionStatus()
		if last := status.GetLastOperation(); last != nil {
			state = last.State
		}
		return state == gardencorev1beta1.LastOperationStateError && strings.Contains(status.GetLastError().Description, "out of range")
	})
	return fmt.Sprintf("%s, with %s", state, either(shown, "the panic in lastError", "no lastError"))
}

func objectBeforeCluster(ctx context.Context, t *trial) string {
	s := newShootWithoutCluster(ctx)
	t.start(ctx, source.Kubeconfig())
	Expect(t.flow(s, first).Deploy(ctx)).To(Succeed())
	t.catchUp(ctx)
	Expect(s.calls()).To(BeEmpty())

	s.sync(ctx)
	done := t.comesTrue(ctx, func() bool { return health.CheckExtensionObject(s.read(ctx, recordKind)) == nil })
	return either(done, "it is reconciled once the Cluster is there", "it is dropped")
}
