package main

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"regexp"

	"github.com/trellis-kit/trellis/pkg/actuator"
)

const stateVersion = 1

var validID = regexp.MustCompile(`^[A-Z2-7]+$`)

// state is status.state.
type state struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
}

// reserveFile stores a new card's ID before the card exists. The other way round, a crash between the two would
// leave a card that nobody knows of.
func (g *greeter) reserveFile(ctx context.Context, obj extension) (string, error) {
	if file, err := g.fileOf(obj); file != "" || err != nil {
		return file, err
	}
	if err := actuator.SetState(obj, state{Version: stateVersion, ID: rand.Text()}); err != nil {
		return "", err
	}
	if err := actuator.SaveStatus(ctx); err != nil {
		return "", err
	}
	return g.fileOf(obj)
}

// fileOf returns "" for an object that has never had a card.
func (g *greeter) fileOf(obj extension) (string, error) {
	s, err := actuator.State[state](obj)
	switch {
	case err != nil || s == state{}:
		return "", err
	case s.Version != stateVersion || !validID.MatchString(s.ID): // Whoever can write status must not choose a path.
		return "", actuator.Terminal(errors.New("status.state was not written by this version of hello; run the version that wrote it, or remove it"))
	}
	return filepath.Join(g.site, s.ID+".html"), nil
}
