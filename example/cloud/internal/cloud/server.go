// Package cloud is a small asynchronous cloud with an HTTP API, and the client for it. It keeps its data in a folder,
// so it survives a restart of the provider, and several seeds can share it.
package cloud

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Network is the one thing that the cloud makes. The cloud chooses its ID.
type Network struct {
	ID string `json:"id"`
	// Tag is the customer's own name for it. The cloud does not keep tags unique.
	Tag   string `json:"tag"`
	CIDR  string `json:"cidr"`
	Phase Phase  `json:"phase"`
}

// Phase says whether the cloud is still at work on a network.
type Phase string

// The phases. A network moves on to the next one after it has been read.
const (
	Pending  Phase = "pending"
	Ready    Phase = "ready"
	Deleting Phase = "deleting"
)

// Server is the cloud. As an http.RoundTripper it answers in the caller's own process.
type Server struct {
	// Dir has a file for each network, and a folder for each bucket.
	Dir string

	mu sync.Mutex
}

// RoundTrip implements http.RoundTripper.
func (s *Server) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /networks", answer(s.list))
	routes.Handle("POST /networks", answer(s.create))
	routes.Handle("GET /networks/{id}", answer(s.read))
	routes.Handle("PUT /networks/{id}", answer(s.update))
	routes.Handle("DELETE /networks/{id}", answer(s.delete))
	routes.Handle("DELETE /buckets/{bucket}/{prefix...}", answer(s.deleteBackups))
	reply := httptest.NewRecorder()
	s.mu.Lock()
	defer s.mu.Unlock()
	routes.ServeHTTP(reply, req.Clone(req.Context()))
	return reply.Result(), nil
}

func answer[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		switch result, err := handle(req); {
		case errors.Is(err, fs.ErrNotExist):
			http.NotFound(w, req)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			_ = json.NewEncoder(w).Encode(result)
		}
	}
}

// Networks returns every network, and moves none on.
func (s *Server) Networks() (networks []Network, err error) {
	files, err := filepath.Glob(filepath.Join(s.Dir, "network-*.json"))
	for _, file := range files {
		network, loadErr := load(file)
		networks, err = append(networks, network), errors.Join(err, loadErr)
	}
	return networks, err
}

func (s *Server) list(req *http.Request) ([]Network, error) {
	networks, err := s.Networks()
	return slices.DeleteFunc(networks, func(n Network) bool { return n.Tag != req.URL.Query().Get("tag") }), err
}

func (s *Server) create(req *http.Request) (network Network, err error) {
	if err := errors.Join(json.NewDecoder(req.Body).Decode(&network), os.MkdirAll(s.Dir, 0o700)); err != nil {
		return network, err
	}
	network.ID, network.Phase = "net-"+rand.Text()[:10], Pending
	return network, s.store(network)
}

func (s *Server) read(req *http.Request) (Network, error) {
	network, err := load(s.file(req.PathValue("id")))
	switch next := network; {
	case err != nil, network.Phase == Ready:
		return network, err
	case network.Phase == Deleting:
		return network, os.Remove(s.file(network.ID))
	default:
		next.Phase = Ready
		return network, s.store(next)
	}
}

func (s *Server) update(req *http.Request) (Network, error) {
	var wanted Network
	if err := json.NewDecoder(req.Body).Decode(&wanted); err != nil {
		return wanted, err
	}
	return s.change(req, func(n *Network) { n.CIDR, n.Phase = wanted.CIDR, Pending })
}

func (s *Server) delete(req *http.Request) (Network, error) {
	return s.change(req, func(n *Network) { n.Phase = Deleting })
}

func (s *Server) change(req *http.Request, edit func(*Network)) (Network, error) {
	network, err := load(s.file(req.PathValue("id")))
	if err != nil || network.Phase == Deleting {
		return network, err
	}
	edit(&network)
	return network, s.store(network)
}

func (s *Server) deleteBackups(req *http.Request) (struct{}, error) {
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return struct{}{}, err
	}
	defer root.Close()
	return struct{}{}, root.RemoveAll(filepath.Join("buckets", req.PathValue("bucket"), req.PathValue("prefix")))
}

// file is named by a digest, since an ID in a request can be any text.
func (s *Server) file(id string) string {
	return filepath.Join(s.Dir, fmt.Sprintf("network-%x.json", sha256.Sum256([]byte(id))))
}

func (s *Server) store(network Network) error {
	content, _ := json.Marshal(network)
	file := s.file(network.ID)
	if err := os.WriteFile(file+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

func load(file string) (network Network, err error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return network, err
	}
	return network, json.Unmarshal(content, &network)
}
