package migration_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/trellis-kit/trellis/pkg/migration"
)

func ExamplePlanMove() {
	load := func(path string) migration.Cluster {
		config, err := clientcmd.BuildConfigFromFlags("", path)
		if err != nil {
			log.Fatal(err)
		}
		return migration.Cluster{Name: path, Config: config}
	}
	ctx := context.Background()
	plan, err := migration.PlanMove(ctx, "team", load("old.yaml"), load("new.yaml"), migration.Options{
		Progress: func(p migration.Progress) { log.Printf("%s: %d/%d", p.Step, p.Done, p.Total) },
	})
	if err != nil {
		log.Fatal("nothing was changed: ", err)
	}
	if err := plan.Run(ctx); err != nil {
		log.Fatal("plan and run again to go on: ", err)
	}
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
