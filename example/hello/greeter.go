package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"os"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/cluster"
)

const conditionPublished = "Published"

type extension = *extensionsv1alpha1.Extension

// config is spec.providerConfig.
type config struct {
	// To is who is greeted. Default: world.
	To string `json:"to"`
}

// status is status.providerStatus.
type status struct {
	Version int    `json:"version"`
	File    string `json:"file"`
}

type greeter struct {
	site string
}

func (g *greeter) Reconcile(ctx context.Context, log logr.Logger, obj extension, c *cluster.Cluster) error {
	changes, err := g.Plan(ctx, log, obj, c)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	file, err := g.reserveFile(ctx, obj)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if err := cmp.Or(os.MkdirAll(g.site, 0o755), os.WriteFile(file, []byte(change.After), 0o644)); err != nil {
			return fmt.Errorf("publishing the card: %w", err)
		}
		actuator.Report(ctx, change)
	}
	return actuator.SetProviderStatus(obj, status{Version: 1, File: file})
}

// Plan is also the first half of Reconcile, so the two cannot disagree.
func (g *greeter) Plan(_ context.Context, _ logr.Logger, obj extension, _ *cluster.Cluster) ([]actuator.Change, error) {
	cfg, configErr := actuator.ProviderConfig[config](obj)
	file, err := g.fileOf(obj)
	if err := cmp.Or(configErr, err); err != nil {
		return nil, err
	}
	wanted := fmt.Sprintf("<h1>Hello, %s!</h1>\n", html.EscapeString(cmp.Or(cfg.To, "world")))
	switch card, err := os.ReadFile(file); {
	case errors.Is(err, fs.ErrNotExist):
		return []actuator.Change{{Action: actuator.ChangeCreate, Target: "the card", After: wanted}}, nil
	case err != nil || string(card) == wanted:
		return nil, err
	default:
		return []actuator.Change{{Action: actuator.ChangeUpdate, Target: "the card", Before: string(card), After: wanted}}, nil
	}
}

// Restore finds the card by the state that has come along.
func (g *greeter) Restore(ctx context.Context, log logr.Logger, obj extension, c *cluster.Cluster) error {
	return g.Reconcile(ctx, log, obj, c)
}

// Migrate leaves the card in place, and the state is saved already.
func (g *greeter) Migrate(context.Context, logr.Logger, extension, *cluster.Cluster) error {
	return nil
}

func (g *greeter) Delete(ctx context.Context, _ logr.Logger, obj extension, _ *cluster.Cluster) error {
	file, err := g.fileOf(obj)
	if err := cmp.Or(err, ctx.Err()); err != nil || file == "" {
		return err
	}
	if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("removing the card: %w", err)
	}
	return nil
}

func (g *greeter) HealthConditions() []gardencorev1beta1.ConditionType {
	return []gardencorev1beta1.ConditionType{conditionPublished}
}

func (g *greeter) CheckHealth(_ context.Context, _ logr.Logger, obj extension, _ *cluster.Cluster) ([]actuator.Health, error) {
	file, err := g.fileOf(obj)
	if err != nil {
		return nil, err
	}
	health := actuator.Health{Type: conditionPublished, Status: gardencorev1beta1.ConditionTrue, Message: "The card is there."}
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		health.Status, health.Message = gardencorev1beta1.ConditionFalse, "The card is missing. Request a reconcile to publish it again."
	} else if err != nil {
		return nil, err
	}
	return []actuator.Health{health}, nil
}
