// Package cloud is a backend that outlives the providers which call it. It remembers every call, and
// misbehaves on demand.
package cloud

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// Call is one call of an actuator's method.
type Call struct {
	Method string
	// Name is the object's, and its resource's.
	Name string
	// Address is what the spec asks for, and ID is what status.state holds.
	Address, ID string
	// Cluster names the Shoot, Seed and CloudProfile that the actuator was given.
	Cluster []string
	At      time.Time
}

// Reply tells the actuator how its call ends.
type Reply struct {
	ID           string
	Error        string
	Codes        []gardencorev1beta1.ErrorCode
	RequeueAfter time.Duration
	Panic        bool
}

// Resource is what the cloud holds for one object. Its ID changes if it is made again.
type Resource struct {
	ID, Address string
}

// Behaviour answers a call. carryOut does what a healthy cloud would; the context ends if the caller dies.
type Behaviour func(ctx context.Context, call Call, carryOut func() Reply) Reply

// Cloud is an [http.Handler] for [Send].
type Cloud struct {
	mu         sync.Mutex
	resources  map[string]Resource
	calls      map[string][]Call
	behaviours map[string]Behaviour
}

// New returns an empty cloud.
func New() *Cloud {
	return &Cloud{resources: map[string]Resource{}, calls: map[string][]Call{}, behaviours: map[string]Behaviour{}}
}

// Behave sets how later calls for a name are answered. Nil makes the cloud healthy again.
func (c *Cloud) Behave(name string, behaviour Behaviour) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.behaviours[name] = behaviour
}

// Resource returns the zero value if there is none of that name.
func (c *Cloud) Resource(name string) Resource {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.resources[name]
}

// Calls returns the calls that have begun for a name.
func (c *Cloud) Calls(name string) []Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.calls[name])
}

// Methods returns the methods of [Cloud.Calls].
func (c *Cloud) Methods(name string) []string {
	var methods []string
	for _, call := range c.Calls(name) {
		methods = append(methods, call.Method)
	}
	return methods
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var call Call
	if err := json.NewDecoder(r.Body).Decode(&call); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	reply := c.begin(call)(r.Context(), call, func() Reply { return c.carryOut(call) })
	_ = json.NewEncoder(w).Encode(reply) // The caller may be dead.
}

func (c *Cloud) begin(call Call) Behaviour {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls[call.Name] = append(c.calls[call.Name], call)
	if behaviour := c.behaviours[call.Name]; behaviour != nil {
		return behaviour
	}
	return func(_ context.Context, _ Call, carryOut func() Reply) Reply { return carryOut() }
}

func (c *Cloud) carryOut(call Call) Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch call.Method {
	case "Reconcile", "Restore":
		resource, exists := c.resources[call.Name]
		if !exists {
			resource.ID = rand.Text()
		}
		resource.Address = call.Address
		c.resources[call.Name] = resource
		return Reply{ID: resource.ID}
	case "Delete": //nolint:usestdlibvars // Not the HTTP method.
		delete(c.resources, call.Name)
	}
	return Reply{}
}

// Send makes a call to the cloud at a URL.
func Send(ctx context.Context, url string, call Call) (reply Reply, err error) {
	body, err := json.Marshal(call)
	if err != nil {
		return reply, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&reply)
	return reply, err
}
