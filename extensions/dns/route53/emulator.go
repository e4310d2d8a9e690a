package route53

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// forEmulator returns a batch to send in place of one that failed, or nil. moto, and the emulators built on it, refuse
// a CREATE that repeats an earlier one even if the batch deletes that set first. Route 53 does not. An UPSERT after
// the DELETE means the same, and the DELETE is still the compare.
func forEmulator(batch []types.Change, err error) []types.Change {
	if err == nil || strings.Contains(err.Error(), "Tried to delete") {
		return nil
	}
	again, blamed := slices.Clone(batch), false
	deleted := map[string]bool{}
	for i, change := range batch {
		set := fmt.Sprintf("[name='%s', type='%s']", spelled(nameOf(change.ResourceRecordSet.Name)), change.ResourceRecordSet.Type)
		if change.Action == types.ChangeActionCreate && deleted[set] {
			again[i].Action = types.ChangeActionUpsert
			blamed = blamed || strings.Contains(err.Error(), set+" but it already exists")
		}
		deleted[set] = change.Action == types.ChangeActionDelete
	}
	if !blamed {
		return nil
	}
	return again
}
