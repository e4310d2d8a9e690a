package health

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trellis-kit/trellis/pkg/toolkit/shoot"
)

// Config is the field healthCheckConfig, as extensions customarily have it in their configuration files.
type Config struct {
	// SyncPeriod is for controller.Options.HealthPeriod.
	SyncPeriod metav1.Duration `json:"syncPeriod"`
	// ShootRESTOptions is for shoot.Clients.REST.
	ShootRESTOptions *shoot.RESTOptions `json:"shootRESTOptions,omitempty"`
}

// DeepCopyInto is what the generated code of a type that holds a Config calls.
func (c *Config) DeepCopyInto(out *Config) {
	*out = *c
	if rest := c.ShootRESTOptions; rest != nil {
		out.ShootRESTOptions = &shoot.RESTOptions{QPS: clone(rest.QPS), Burst: clone(rest.Burst), Timeout: clone(rest.Timeout)}
	}
}

func clone[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}
