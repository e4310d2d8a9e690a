package route53

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/trellis-kit/trellis/extensions/dns/internal/backend"
	"github.com/trellis-kit/trellis/internal/dns/record"
)

// Route 53's limits. Characters are counted with quotes and escapes.
const (
	maxBatchElements   = 1000
	maxBatchCharacters = 32000
	maxValueCharacters = 4000
	// maxSetCharacters lets one batch hold a set's old and new values, and its marker.
	maxSetCharacters = 15000
)

// Apply does not wait for the change to reach all of Route 53's servers, which usually takes under a minute.
func (a *account) Apply(ctx context.Context, zone backend.Zone, changes []backend.Change) error {
	var batch []types.Change
	for _, change := range changes {
		for _, removal := range change.Displaced {
			batch = append(batch, steps(removal)...)
		}
		batch = append(batch, steps(change)...)
	}
	return a.send(ctx, zone, batch)
}

func (a *account) send(ctx context.Context, zone backend.Zone, batch []types.Change) error {
	if !fits(batch) {
		return backend.TooBig.Errorf(backend.Misconfigured, "the old and the new spec.values do not fit into one Route 53 request; remove the old record first")
	}
	input := &route53.ChangeResourceRecordSetsInput{HostedZoneId: &zone.ID, ChangeBatch: &types.ChangeBatch{Changes: batch}}
	_, err := a.api.ChangeResourceRecordSets(ctx, input, a.paced(len(batch)))
	if again := forEmulator(batch, err); again != nil {
		return a.send(ctx, zone, again)
	}
	switch {
	case err == nil:
		return nil
	case notCarriedOut(err):
		return backend.NotSent(a.explain(err, actionChange, zone.ID))
	}
	return a.explain(err, actionChange, zone.ID)
}

// steps returns the deletions and creations of a change. It deletes and creates the marker even if that stays the same,
// so that Route 53 rejects the batch if somebody has changed the marker since it was read.
func steps(change backend.Change) []types.Change {
	var deletions, creations []types.Change
	remove := func(old backend.Stored) {
		deletions = append(deletions, types.Change{Action: types.ChangeActionDelete, ResourceRecordSet: new(old.Native.(types.ResourceRecordSet))})
	}
	create := func(set record.Set) {
		creations = append(creations, types.Change{Action: types.ChangeActionCreate, ResourceRecordSet: native(set)})
	}
	for _, old := range change.Old.Sets {
		if !slices.ContainsFunc(change.Sets, old.Equal) {
			remove(old)
		}
	}
	for _, set := range change.Sets {
		if !slices.ContainsFunc(change.Old.Sets, func(old backend.Stored) bool { return old.Equal(set) }) {
			create(set)
		}
	}
	if change.Old.Marker != nil {
		remove(*change.Old.Marker)
	}
	if change.Marker != nil {
		create(*change.Marker)
	}
	return append(deletions, creations...)
}

func native(set record.Set) *types.ResourceRecordSet {
	out := &types.ResourceRecordSet{Name: aws.String(spelled(set.Name)), Type: types.RRType(set.Type)}
	if set.Alias {
		out.AliasTarget = aliasTarget(set.Values[0])
		return out
	}
	out.TTL = &set.TTL
	for _, value := range set.Values {
		out.ResourceRecords = append(out.ResourceRecords, types.ResourceRecord{Value: new(sentValue(set.Type, value))})
	}
	return out
}

func fits(batch []types.Change) bool {
	elements, characters := 0, 0
	for _, change := range batch {
		weight := 1
		if change.Action == types.ChangeActionUpsert {
			weight = 2
		}
		elements += weight * max(len(change.ResourceRecordSet.ResourceRecords), 1)
		characters += weight * charactersIn(change.ResourceRecordSet)
	}
	return elements <= maxBatchElements && characters <= maxBatchCharacters
}

func charactersIn(set *types.ResourceRecordSet) int {
	characters := 0
	for _, rr := range set.ResourceRecords {
		characters += len(aws.ToString(rr.Value))
	}
	return characters
}

// setsFor turns a CNAME to one of AWS's services into aliases, and refuses text that Route 53 cannot hold.
func setsFor(set record.Set, annotations map[string]string) ([]record.Set, error) {
	if set.Type == record.CNAME && aliasTarget(set.Values[0]) != nil {
		return aliases(set, annotations[backend.AnnotationIPStack])
	}
	sent := native(set)
	for _, rr := range sent.ResourceRecords {
		if size := len(*rr.Value); size > maxValueCharacters {
			return nil, fmt.Errorf("a value in spec.values has %d characters once quoted and escaped; the limit on Route 53 is %d", size, maxValueCharacters)
		}
	}
	if size := charactersIn(sent); size > maxSetCharacters {
		return nil, fmt.Errorf("spec.values has %d characters once quoted and escaped; the limit on Route 53 is %d", size, maxSetCharacters)
	}
	return []record.Set{set}, nil
}
