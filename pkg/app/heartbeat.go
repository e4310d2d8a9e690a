package app

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const (
	heartbeatName = "heartbeat"
	// heartbeatLease tells gardenlet that the extension's health conditions are current.
	heartbeatLease = "gardener-extension-heartbeat"
)

// addHeartbeat renews the Lease only while leading, since only the leader checks health.
func (a *App) addHeartbeat(mgr manager.Manager) error {
	if a.settings.heartbeatNamespace == "" || !a.settings.enables(heartbeatName) {
		return nil
	}
	interval := time.Duration(a.settings.heartbeatSeconds) * time.Second
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
			if err := a.renewHeartbeat(ctx, mgr.GetClient(), interval); err != nil && ctx.Err() == nil {
				mgr.GetLogger().Error(err, "Could not renew the heartbeat; check --heartbeat-namespace, and the permission to write Leases there")
			}
		}, interval)
		return nil
	}))
}

func (a *App) renewHeartbeat(ctx context.Context, c client.Client, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: a.settings.heartbeatNamespace, Name: heartbeatLease}}
	_, err := controllerutil.CreateOrPatch(ctx, c, lease, func() error {
		lease.Spec.HolderIdentity = &a.name
		lease.Spec.LeaseDurationSeconds = &a.settings.heartbeatSeconds
		lease.Spec.RenewTime = new(metav1.NowMicro())
		return nil
	})
	return err
}
