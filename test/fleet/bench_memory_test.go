package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/trellis-kit/trellis/internal/testenv"
)

// BenchmarkBystanders shows what all three extensions keep of 156 MiB of Secrets that are not theirs.
func BenchmarkBystanders(b *testing.B) {
	hub, seed, ctx := benchServer(b), benchServer(b), b.Context()
	content := strings.Repeat("x", 200<<10)
	for b.Loop() {
		namespace := hub.Namespace(ctx)
		addSeed(ctx, hub, namespace, "seed", seed.Config())
		stops := []func(){
			serve(ctx, hub, "plant"), serve(ctx, hub, "seedsync", "--namespace="+namespace), serve(ctx, hub, "secretsync", "--namespace="+namespace),
		}
		catchUp := func(name string) {
			await(ctx, seed, create(ctx, hub, newSource(namespace, name)))
			await(ctx, hub, create(ctx, hub, newPlant(namespace, name, "seed")), beAvailable())
			await(ctx, hub, newSeed(namespace, "seed", ""), beReady())
		}
		catchUp("first")
		reportFootprint(b, "before")
		for _, server := range []*testenv.Seed{hub, seed} {
			Expect(inParallel(200, func(i int) error {
				secret := &corev1.Secret{ObjectMeta: named(namespace, fmt.Sprint("s", i)), StringData: map[string]string{"value": content}}
				secret.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: content}
				return server.Client.Create(ctx, secret)
			})).To(Succeed())
		}
		catchUp("last")
		reportFootprint(b, "after")
		for _, stop := range stops {
			stop()
		}
	}
	b.ReportMetric(0, "ns/op")
}
