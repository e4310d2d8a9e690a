package migration_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/trellis-kit/trellis/pkg/migration"
)

// This moves a DNSRecord and its Secret between two local clusters, which both run the DNS extension.
func ExamplePlanMove() {
	ctx := context.Background()
	source, target, stop := startExampleSeeds(ctx)
	defer stop()

	from := migration.Cluster{Name: "old", Config: source.Config()}
	to := migration.Cluster{Name: "new", Config: target.Config()}
	plan, err := migration.PlanMove(ctx, "team", from, to, migration.Options{})
	if err != nil {
		fmt.Println("nothing was changed:", err)
		return
	}
	fmt.Println("moving", plan.Objects, "with", plan.Copies)
	if err := plan.Run(ctx); err != nil {
		fmt.Println("plan and run again to go on:", err)
		return
	}
	left, err := plan.LeftBehind(ctx)
	fmt.Println("left behind:", left, err)
	// Output:
	// moving [dnsrecord/www] with [secret/dns]
	// left behind: [secret/dns] <nil>
}

func ExampleReadBackup() {
	text, err := os.Open("testdata/backup-v1.yaml")
	if err != nil {
		log.Fatal(err)
	}
	defer text.Close()
	backup, err := migration.ReadBackup(text, text.Name())
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(backup.Namespace(), backup.Contents())
	// Output: shoot--team--one [extension/addon widget/gear cluster/shoot--team--one configmap/terraform secret/credentials]
}
