package conformance

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trellis-kit/trellis/internal/testenv/cloud"
)

const recordKind = extensionsv1alpha1.DNSRecordResource

var allKinds = sets.List(extensionsv1alpha1.AllExtensionKinds)

var particularsOf = map[string]particulars{
	extensionsv1alpha1.BackupBucketResource:            {immovable: true, neverForced: true, ignoresFailedShoot: true},
	extensionsv1alpha1.BackupEntryResource:             {neverForced: true, ignoresFailedShoot: true},
	extensionsv1alpha1.BastionResource:                 {immovable: true, neverForced: true, ignoresFailedShoot: true},
	extensionsv1alpha1.SelfHostedShootExposureResource: {immovable: true, ignoresFailedShoot: true},
}

var _ = Describe("A provider on Trellis", func() {
	for _, kind := range allKinds {
		Context(kind, func() {
			itFollowsGardenlet(kind, particularsOf[kind], func(_ context.Context, s shoot) subject { return cloudSubject(kind, s.Name) })
		})
	}
})

func cloudSubject(kind, name string) subject {
	code := gardencorev1beta1.ErrorInfraQuotaExceeded
	return subject{
		flow:    func(s shoot, want string) flow { return flowFor(kind, s, cloudType, want) },
		backend: func(context.Context) string { return theCloud.Resource(name).Address },
		calls:   func() []string { return theCloud.Methods(name) },
		code:    code,
		refuse: func(refused bool) {
			theCloud.Behave(name, func(_ context.Context, call cloud.Call, carryOut func() cloud.Reply) cloud.Reply {
				if refused && call.Method != "ForceDelete" {
					return cloud.Reply{Error: "over quota", Codes: []gardencorev1beta1.ErrorCode{code}}
				}
				return carryOut()
			})
		},
	}
}
