package migration

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/trellis-kit/trellis/internal/contract"
)

const (
	// annotationMove holds an entry on a Namespace, and the provenance of anything else.
	annotationMove = contract.AnnotationMove
	ledgerVersion  = 1
	// fromBackup stands in an entry for the cluster that a restore comes from.
	fromBackup = "backup"
)

// entry is a Namespace's record of its latest move. It is zero if there has been none.
type entry struct {
	Version int    `json:"version"`
	Move    int    `json:"move"`
	From    string `json:"from"`
	To      string `json:"to"`
	Abort   bool   `json:"abort,omitempty"`
	Done    bool   `json:"done,omitempty"`
	// Epoch is no part of the move's identity. A move that the first release began has none.
	Epoch int64 `json:"epoch,omitempty"`
	// Clearing counts how often a run has begun to delete the source's objects, so that a run can tell whether another
	// may have deleted one that is missing. It is no part of the identity either.
	Clearing int `json:"clearing,omitempty"`
	// Seed is set only in a backup: the name that its cluster's extensions had, if that was known.
	Seed string `json:"seed,omitempty"`
}

func (e entry) sameMove(other entry) bool {
	e.Done, e.Epoch, e.Clearing = other.Done, other.Epoch, other.Clearing
	return e == other
}

func (e entry) between(one, another string) bool {
	return e.From == one && e.To == another || e.From == another && e.To == one
}

func (e entry) unfinished() bool { return e.Move > 0 && !e.Done }

// provenance is what moves have noted on an object: where it came from, and how far it has come. It is how a later run
// tells a copy from an unrelated object of the same name, and which of two copies was asked to restore last.
type provenance struct {
	Version int `json:"version"`
	// Move is the last move that wrote to the object.
	Move int `json:"move"`
	// Origin is the UID of the first of all the object's copies.
	Origin string `json:"origin,omitempty"`
	// From is the cluster that this copy came from.
	From string `json:"from,omitempty"`
	// Staged is set from when a copy is made until it is asked to restore.
	Staged bool `json:"staged,omitempty"`
	// Restored is the last move that asked this copy to restore.
	Restored int `json:"restored,omitempty"`
	// MoveEpoch is that move's.
	contract.MoveEpoch
	// Copied is absent from what a restore or the first release has made.
	Copied baseline `json:"copied,omitzero"`
}

// restoredAfter prefers epochs, since a restore from a backup cannot know the numbers of later moves.
func (s provenance) restoredAfter(other provenance) bool {
	if s.Epoch > 0 && other.Epoch > 0 {
		return s.Epoch > other.Epoch
	}
	return s.Restored > other.Restored
}

func entryOf(namespace *object) entry { return noted[entry](namespace) }

func provenanceOf(obj *object) provenance {
	s := noted[provenance](obj)
	s.Origin = cmp.Or(s.Origin, string(obj.GetUID()))
	return s
}

// noted reads the annotation. One that is absent or damaged reads as zero; checkNote refuses the damaged one beforehand.
func noted[T entry | provenance](obj *object) (note T) {
	if obj != nil {
		_ = json.Unmarshal([]byte(obj.GetAnnotations()[annotationMove]), &note)
	}
	return note
}

func note[T entry | provenance](obj *object, value T) {
	text, _ := json.Marshal(value) // Plain fields always encode.
	annotate(obj, annotationMove, string(text))
}

func checkNote(obj *object) error {
	text, present := obj.GetAnnotations()[annotationMove]
	var read provenance
	switch {
	case !present:
		return nil
	case json.Unmarshal([]byte(text), &read) != nil, read.Version < 1:
		return fmt.Errorf("the annotation %s of %s is damaged; put back its value, or remove it if no move is unfinished", annotationMove, obj)
	case read.Version > ledgerVersion:
		return fmt.Errorf("a later version of Trellis has moved %s; use that version", obj)
	}
	return nil
}

// movedTo returns the cluster that the Namespace is marked with, and whether it is marked.
func movedTo(namespace *object) (string, bool) {
	if namespace == nil {
		return "", false
	}
	return contract.MovedTo(namespace)
}

func isMarked(namespace *object) bool {
	_, marked := movedTo(namespace)
	return marked
}

// claimed reports whether this move has written to the object. That has changed its resourceVersion, so a write that an
// older move still has on its way will fail.
func (m *move) claimed(obj *object) bool { return provenanceOf(obj).Move == m.entry.Move }

// updateProvenance claims the object for this move, in memory, and applies the edit.
func (m *move) updateProvenance(obj *object, edit func(*provenance)) {
	s := provenanceOf(obj)
	s.Version, s.Move = ledgerVersion, m.entry.Move
	edit(&s)
	note(obj, s)
}
