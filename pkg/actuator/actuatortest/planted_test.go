package actuatortest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.uber.org/mock/gomock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trellis-kit/trellis/pkg/actuator"
	"github.com/trellis-kit/trellis/pkg/actuator/mock"
)

// slowCloud chooses the IDs of its things, and needs a poll to make or delete one. It is an http.RoundTripper.
type slowCloud struct {
	mu     sync.Mutex
	things map[string]*thing
	issued int
}

type thing struct{ tag, value, phase string }

func (c *slowCloud) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	id, query, reply := strings.TrimPrefix(req.URL.Path, "/"), req.URL.Query(), httptest.NewRecorder()
	switch found := c.things[id]; {
	case req.Method == http.MethodPost:
		c.issued++
		id = fmt.Sprint("id-", c.issued)
		c.things[id] = &thing{query.Get("tag"), query.Get("value"), "pending"}
		reply.Header().Set("ID", id)
	case id == "":
		for id, t := range c.things {
			if t.tag == query.Get("tag") {
				reply.Header().Set("ID", id)
			}
		}
	case found == nil:
		reply.WriteHeader(http.StatusNotFound)
	case req.Method == http.MethodPut:
		found.value = query.Get("value")
	case req.Method == http.MethodDelete:
		found.phase = "deleting"
	case found.phase == "deleting":
		delete(c.things, id)
	default:
		reply.Header().Set("Phase", found.phase)
		found.phase = "ready"
	}
	return reply.Result(), nil
}

func (c *slowCloud) observe(context.Context, client.Client) (World, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	world := World{}
	for id, t := range c.things {
		world[id] = t.tag + " " + t.value
	}
	return world, nil
}

// planted is a right provider for a slowCloud, but for the one bug that it names.
type planted struct {
	bug   string
	cloud http.RoundTripper
	known map[string]string
}

var errMissing = errors.New("not found")

func (p planted) send(ctx context.Context, method, path string) (http.Header, error) {
	req, _ := http.NewRequestWithContext(ctx, method, "http://cloud.invalid/"+path, nil)
	reply, err := p.cloud.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	switch err := errors.New(reply.Status); {
	case reply.StatusCode == http.StatusOK:
		return reply.Header, nil
	case reply.StatusCode == http.StatusNotFound:
		return nil, errMissing
	case reply.StatusCode == http.StatusUnauthorized, p.bug == "gives up on any 4xx" && reply.StatusCode < 500:
		return nil, actuator.Terminal(err)
	default:
		return nil, err
	}
}

func (p planted) tag(obj record) string {
	if p.bug == "tags without the namespace" {
		return obj.Name
	}
	return obj.Namespace + "." + obj.Name
}

func (p planted) find(ctx context.Context, obj record, byTag bool) (string, error) {
	if id := p.known[obj.Name]; id != "" && p.bug == "caches by name alone" {
		return id, ctx.Err()
	}
	if id := idOf(obj); id != "" || !byTag {
		return id, ctx.Err()
	}
	found, err := p.send(ctx, http.MethodGet, "?tag="+p.tag(obj))
	return found.Get("ID"), err
}

func (p planted) reconcile(ctx context.Context, obj record) error {
	id, err := p.find(ctx, obj, p.bug != "loses an ID with a reply")
	if err != nil {
		return err
	}
	if id == "" {
		if id, err = p.create(ctx, obj); err != nil {
			return err
		}
	}
	p.known[obj.Name] = id
	if err := errors.Join(actuator.SetState(obj, cloudState{id}), actuator.SaveStatus(ctx)); err != nil {
		return err
	}
	if _, err := p.send(ctx, http.MethodPut, id+"?value="+obj.Spec.Values[0]); err != nil && p.bug != "ignores a failed update" {
		return err
	}
	if found, err := p.send(ctx, http.MethodGet, id); err != nil {
		return err
	} else if found.Get("Phase") != "ready" {
		return actuator.InProgress(50, "Waiting for the cloud", time.Second)
	}
	return actuator.SetProviderStatus(obj, cloudState{id})
}

func (p planted) create(ctx context.Context, obj record) (string, error) {
	made, err := p.send(ctx, http.MethodPost, "?tag="+p.tag(obj)+"&value="+obj.Spec.Values[0])
	if p.bug == "claims that a failed create made nothing" {
		err = actuator.MadeNothing(err)
	}
	return made.Get("ID"), err
}

func (p planted) restore(ctx context.Context, obj record) error {
	switch p.bug {
	case "restores nothing":
		return ctx.Err()
	case "restores without its state":
		id, err := p.create(ctx, obj)
		return errors.Join(err, actuator.SetState(obj, cloudState{id}))
	}
	return p.reconcile(ctx, obj)
}

func (p planted) delete(ctx context.Context, obj record) error {
	id, err := p.find(ctx, obj, p.bug != "deletes only what its state names")
	if err != nil || id == "" {
		return err
	}
	if _, err = p.send(ctx, http.MethodDelete, id); err == nil && p.bug == "does not wait for a deletion" {
		return nil
	} else if err == nil {
		_, err = p.send(ctx, http.MethodGet, id)
	}
	switch {
	case errors.Is(err, errMissing), err != nil && ctx.Err() == nil && p.bug == "takes any error for gone":
		delete(p.known, obj.Name)
		return nil
	case err != nil:
		return err
	}
	return actuator.InProgress(50, "Waiting for the cloud", time.Second)
}

func plantedSuite(bug string) Suite[record] {
	cloud := &slowCloud{things: map[string]*thing{}}
	return Suite[record]{
		NewActuator: func(context.Context, client.Client) actuator.Actuator[record] {
			p := planted{bug, Transport(Transport(cloud)), map[string]string{}}
			return actuator.Funcs[record]{ReconcileFunc: does(p.reconcile), RestoreFunc: does(p.restore), DeleteFunc: does(p.delete)}
		},
		Object:    sampleRecord(),
		Change:    func(obj record) { obj.Spec.Values = []string{"192.0.2.2"} },
		Neighbour: func(record) {},
		Observe:   cloud.observe,
	}
}

var _ = Describe("For an asynchronous cloud, the test kit", func() {
	It("passes a right provider, which takes a 401 as terminal", func() {
		Conformance(GinkgoT(), plantedSuite(""))
		Sweep(GinkgoT(), plantedSuite(""))
	})

	DescribeTable("catches, and explains in 30 lines, a provider that", func(bug, beginning string) {
		failure := failureOf(func(t TB) {
			Conformance(t, plantedSuite(bug))
			Sweep(t, plantedSuite(bug))
		})
		Expect(failure).To(MatchRegexp(`(?s)^The actuator (breaks the rule "|does not survive the fault )` + beginning + `.*\n\n.*What happened`))
		Expect(strings.Count(failure, "\n")).To(BeNumerically("<=", 32), failure)
	},
		func(bug, _ string) string { return bug },
		Entry(nil, "loses an ID with a reply", "create/lose-reply-to-request/1.*may have had its effect"),
		Entry(nil, "deletes only what its state names", "create/delete-after-lost-reply/2.*in Delete too"),
		Entry(nil, "claims that a failed create made nothing", "create/delete-after-lost-reply/2"),
		Entry(nil, "takes any error for gone", `delete/[a-z0-9-]+-request/1.*is there.*Only "not found"`),
		Entry(nil, "gives up on any 4xx", "create/429-to-request/1.*Reconcile took a passing failure as terminal"),
		Entry(nil, "ignores a failed update", `reconcile/429-to-request/1.*should be ."default.www 192.0.2.2"`),
		Entry(nil, "does not wait for a deletion", "Delete leaves nothing.*InProgress until"),
		Entry(nil, "tags without the namespace", "An object leaves its neighbour's things alone.*Put the namespace"),
		Entry(nil, "caches by name alone", "An object leaves its neighbour's things alone"),
		Entry(nil, "restores without its state", "A fresh actuator restores from state.*have Restore read it"),
		Entry(nil, "restores nothing", "Restore brings providerStatus back.*lacks:\\s+id"),
	)

	It("leaves a request alone that belongs to no test", func() {
		cloud := &slowCloud{things: map[string]*thing{}}
		Expect(planted{cloud: Transport(cloud)}.create(context.Background(), sampleRecord())).To(Equal("id-1"))
	})
})

var _ = DescribeTable("A GET counts as a read", func(query, header string, reads bool) {
	r := request{Request: httptest.NewRequest(http.MethodGet, "/?"+query, nil)}
	r.Header.Set("X-Acs-Action", header)
	Expect(r.reads()).To(Equal(reads))
},
	Entry("as a rule", "id=1", "", true),
	Entry("but not with an action in its query", "Action=CreateVpc", "", false),
	Entry("nor in its header", "", "CreateVpc", false),
)

var _ = Describe("A harness", func() {
	It("holds another object, which lives on when the first has moved and gone", func() {
		c := newCloud()
		h := New(GinkgoT(), c.demanding(), Options{Objects: []client.Object{credentials()}}).Apply(sampleRecord()).Settle()
		for i, place := range []client.ObjectKey{{Namespace: "default", Name: "mail"}, {Namespace: "other", Name: "www"}} {
			obj := sampleRecord()
			obj.Namespace, obj.Name = place.Namespace, place.Name
			other := h.Another().Apply(obj).Settle()
			Expect(c.all()).To(HaveLen(2 + i))
			DeferCleanup(func() { Expect(other.Request("reconcile").Settle()).To(BeReady()) })
		}
		Expect(h.Migrate().Restore(h.Object()).Settle().Delete().Settle()).To(BeGone())
		Expect(c.all()).To(HaveLen(2))
	})

	It("folds the retries in its story", func() {
		failing := does(func(context.Context, record) error { return errors.New("no such zone") })
		failure := failureOf(func(t TB) {
			New(t, actuator.Funcs[record]{ReconcileFunc: failing, DeleteFunc: failing}, Options{}).Apply(sampleRecord()).Settle()
		})
		Expect(failure).To(And(MatchRegexp("^the operation still fails after 10 retries: .*no such zone"), ContainSubstring("more times")))
		Expect(strings.Count(failure, "call Reconcile")).To(BeNumerically("<=", 3), failure)
	})

	It("adds nothing to gomock's message about a call that was not expected", func() {
		t, ended := &plainTest{TB: GinkgoT()}, make(chan struct{})
		go func() {
			defer close(ended)
			New(t, mock.NewMockActuator[record](gomock.NewController(t)), Options{}).Apply(sampleRecord())
			t.Fatalf("the test went on")
		}()
		<-ended
		Expect(t.messages).To(ConsistOf(HavePrefix("Unexpected call")))
	})
})

// plainTest fails as a *testing.T does.
type plainTest struct {
	TB
	messages []string
}

func (t *plainTest) Errorf(format string, args ...any) {
	t.messages = append(t.messages, fmt.Sprintf(format, args...))
}

func (t *plainTest) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	t.FailNow()
}

func (t *plainTest) Failed() bool { return len(t.messages) > 0 }
func (t *plainTest) FailNow()     { runtime.Goexit() }
