package controller_test

import (
	"log"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/controller"
)

func ExampleAdd() {
	var mgr manager.Manager                                  // yours, with Gardener's extension kinds in its scheme
	var act actuator.Actuator[*extensionsv1alpha1.DNSRecord] // yours

	err := controller.Add(mgr, act, controller.Options{Types: []string{"my-dns"}, ResyncPeriod: time.Hour})
	if err != nil {
		log.Fatal(err)
	}
}
