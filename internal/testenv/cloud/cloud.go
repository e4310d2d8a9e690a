// Package cloud is the tests' fake backend. It outlives the providers which call it, remembers every call,
// and misbehaves on demand. An actuator either hands it whole calls, with [Cloud.Do] or from another
// process with [Send], or makes its own steps with [Cloud.Put] and [Cloud.Remove].
package cloud

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// Call is one call of an actuator's method.
type Call struct {
	Method string
	// Name is the object's, and its resource's. It may begin with a namespace and a slash.
	Name string
	// Address is what the spec asks for, and ID is what status.state holds.
	Address, ID string
	// Cluster names the Shoot, Seed and CloudProfile that the actuator was given.
	Cluster []string
	At      time.Time
	// Seed, if set, has the call judged as part of a move; see [Cloud.Violations]. Serial is the last that a reply gave.
	Seed   string
	Serial int64
}

// Reply tells the actuator how its call ends.
type Reply struct {
	ID           string
	Serial       int64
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
	// Addresses has one for each resource, by name. Touch it only while no call runs.
	Addresses map[string]string

	mu         sync.Mutex
	ids        map[string]string
	custody    map[string]custody
	violations map[string][]string
	calls      map[string][]Call
	behaviours map[string]Behaviour
}

// New returns an empty cloud.
func New() *Cloud {
	return &Cloud{
		Addresses: map[string]string{}, ids: map[string]string{}, custody: map[string]custody{},
		violations: map[string][]string{}, calls: map[string][]Call{}, behaviours: map[string]Behaviour{},
	}
}

// Behave sets how later calls for a name, or for a whole namespace, are answered. Nil makes the cloud healthy again.
func (c *Cloud) Behave(name string, behaviour Behaviour) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.behaviours[name] = behaviour
}

// Resource returns the zero value if there is none of that name.
func (c *Cloud) Resource(name string) Resource {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Resource{ID: c.ids[name], Address: c.Addresses[name]}
}

// All returns a copy of Addresses.
func (c *Cloud) All() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.Addresses)
}

// Put makes or changes a resource, unless the context has ended.
func (c *Cloud) Put(ctx context.Context, name, address string) error {
	return c.step(ctx, Call{Method: "Reconcile", Name: name, Address: address})
}

// Remove deletes a resource, unless the context has ended.
func (c *Cloud) Remove(ctx context.Context, name string) error {
	return c.step(ctx, Call{Method: "Delete", Name: name})
}

func (c *Cloud) step(ctx context.Context, call Call) error {
	if ctx.Err() == nil {
		c.carryOut(call)
	}
	return ctx.Err()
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
	_ = json.NewEncoder(w).Encode(c.Do(r.Context(), call)) // The caller may be dead.
}

// Do answers a call.
func (c *Cloud) Do(ctx context.Context, call Call) Reply {
	return c.begin(call)(ctx, call, func() Reply { return c.carryOut(call) })
}

func namespaceOf(name string) string {
	namespace, _, _ := strings.Cut(name, "/")
	return namespace
}

func (c *Cloud) begin(call Call) Behaviour {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls[call.Name] = append(c.calls[call.Name], call)
	for _, scope := range []string{call.Name, namespaceOf(call.Name)} {
		if behaviour := c.behaviours[scope]; behaviour != nil {
			return behaviour
		}
	}
	return func(_ context.Context, _ Call, carryOut func() Reply) Reply { return carryOut() }
}

func (c *Cloud) carryOut(call Call) Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	if call.Seed != "" {
		return c.handOver(call)
	}
	switch call.Method {
	case "Reconcile", "Restore":
		c.ids[call.Name], c.Addresses[call.Name] = cmp.Or(c.ids[call.Name], rand.Text()), call.Address
		return Reply{ID: c.ids[call.Name]}
	case "Delete": //nolint:usestdlibvars // Not the HTTP method.
		delete(c.ids, call.Name)
		delete(c.Addresses, call.Name)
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
