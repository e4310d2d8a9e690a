package rawjson

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
)

// Patch returns the operations that make in sent the changes that lead from before to after. Before is sent as a Go
// type sees it: it may lack fields, which then survive, and it may have fields that were not sent.
func Patch(sent, before, after []byte) []jsonpatch.Operation {
	var p patch
	p.value("", sent, before, after)
	return p
}

type patch []jsonpatch.Operation

func (p *patch) put(operation, path string, value json.RawMessage) {
	*p = append(*p, jsonpatch.NewOperation(operation, path, value))
}

func (p *patch) remove(path string) { *p = append(*p, jsonpatch.NewOperation("remove", path, nil)) }

func (p *patch) value(path string, sent, before, after []byte) {
	switch {
	case bytes.Equal(before, after):
	case sent == nil:
		p.put("add", path, after)
	case !descend(path, sent, before, after, Members, p.object) && !descend(path, sent, before, after, items, p.array):
		p.put("replace", path, after)
	}
}

// descend compares the parts of the texts. What was sent is mostly just what the Go type sees, and is then split only once.
func descend[T any](path string, sent, before, after []byte, split func([]byte) T, compare func(path string, sent, before, after T) bool) bool {
	parts := split(before)
	if bytes.Equal(sent, before) {
		return compare(path, parts, parts, split(after))
	}
	return compare(path, split(sent), parts, split(after))
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

func (p *patch) object(path string, sent, before, after Object) bool {
	if sent == nil || after == nil {
		return false
	}
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if after[key] == nil && sent[key] != nil {
			p.remove(path + "/" + pointerEscaper.Replace(key))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if !bytes.Equal(before[key], after[key]) {
			p.value(path+"/"+pointerEscaper.Replace(key), sent[key], before[key], after[key])
		}
	}
	return true
}

// array follows each item to its new place, so that its unknown fields go with it and to no other.
func (p *patch) array(path string, sent, before, after []json.RawMessage) bool {
	if sent == nil || after == nil || len(sent) != len(before) {
		return false
	}
	at := func(i int) string { return path + "/" + strconv.Itoa(i) }
	origins := trace(before, after)
	// waiting has the items that stay and are not yet in their place, in the order in which they stand behind those that are.
	waiting := slices.DeleteFunc(slices.Sorted(slices.Values(origins)), func(origin int) bool { return origin == fresh })
	for i := range slices.Backward(before) {
		if _, stays := slices.BinarySearch(waiting, i); !stays {
			p.remove(at(i))
		}
	}
	for i, origin := range origins {
		if origin == fresh {
			p.put("add", at(i), after[i])
			continue
		}
		if behind, _ := slices.BinarySearch(waiting, origin); behind > 0 {
			p.remove(at(i + behind))
			p.put("add", at(i), sent[origin])
			waiting = slices.Delete(waiting, behind, behind+1)
		} else {
			waiting = waiting[1:]
		}
		p.value(at(i), sent[origin], before[origin], after[i])
	}
	return true
}
