package webhooktest

import (
	"bytes"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/internal/linediff"
	"github.com/trellis-kit/trellis/internal/objects"
	"github.com/trellis-kit/trellis/pkg/toolkit/webhook"
)

// repeats is how often the same request is sent to find a mutator that depends on the order of a map. It takes many,
// because Go walks a map of two keys in the same order seven times in eight.
const repeats = 150

// Conformance fails the test, naming the rule, unless the mutator keeps all of these for the request:
//
//   - It changes the sample, since nothing would be shown otherwise.
//   - It is deterministic: the same request has the same result, also at another time.
//   - It is idempotent: it leaves its own result as it is, and the same update sent again changes nothing.
//   - It keeps unknown fields: in the object, in documents that it embeds, and in the kubelet's configuration file.
//
// A mutator that breaks the second or third keeps restarting control planes. The check takes up to a second.
func Conformance[T client.Object](t TB, hook webhook.Webhook, req Request[T]) {
	t.Helper()
	c := newCaller(t, hook, req)
	result := c.admitted(c.sample, c.old)
	if bytes.Equal(c.asYAML(result), c.asYAML(c.sample)) {
		c.broke("It changes the sample", "The result is the sample.", "Choose one whose name and content the mutator acts on.")
	}
	c.checkDeterministic(result)
	c.checkIdempotent(result)
	c.checkUnknownFields(result, func() client.Object { return objects.New[T]() })
}

func (c *caller) checkDeterministic(first []byte) {
	c.t.Helper()
	const rule, advice = "It is deterministic", "Sort the keys of maps, and use no random value, counter or clock."
	nextSecond := time.Now().Truncate(time.Second).Add(time.Second)
	for range repeats {
		c.expectSame(rule, "The same request had another result", first, c.admitted(c.sample, c.old), advice)
	}
	time.Sleep(time.Until(nextSecond)) // Kubernetes' timestamps have whole seconds.
	c.expectSame(rule, "The same request had another result a second later", first, c.admitted(c.sample, c.old), advice)
}

func (c *caller) checkIdempotent(result []byte) {
	c.t.Helper()
	const rule, advice = "It is idempotent", "Set things by name, with package edit, rather than append them."
	c.expectSame(rule, "Called again in the same request, it changed its own result", result, c.admitted(result, c.old), advice)
	c.expectSame(rule, "In an update that changes nothing, it changed its own result", result, c.admitted(result, result), advice)
	// A controller that does not know of the webhook sends its own version each time.
	updated := c.admitted(c.sample, result)
	c.expectSame(rule, "When the sample was sent as an update twice, the second changed the object", updated, c.admitted(c.sample, updated),
		"Make the same change whether or not Old has it.")
}

func (c *caller) admitted(obj, old []byte) []byte {
	c.t.Helper()
	result, err := c.send(obj, old)
	if err != nil {
		c.t.Fatalf("The mutator denies the sample, or what it made of it: %v", err)
	}
	return result
}

func (c *caller) expectSame(rule, finding string, want, got []byte, advice string) {
	c.t.Helper()
	if bytes.Equal(want, got) {
		return
	}
	if want, got = c.asYAML(want), c.asYAML(got); !bytes.Equal(want, got) {
		lines := linediff.Marked(linediff.Lines(string(want)), linediff.Lines(string(got)))
		c.broke(rule, finding+":\n"+strings.Join(lines, "\n"), advice)
	}
}

func (c *caller) asYAML(raw []byte) []byte {
	c.t.Helper()
	text, err := yaml.JSONToYAML(raw)
	c.must(err)
	return text
}

func (c *caller) broke(rule, finding, advice string) {
	c.t.Helper()
	c.t.Fatalf("The mutator breaks the rule %q.\n\n%s\n\n%s", rule, finding, advice)
}
