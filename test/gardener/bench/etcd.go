package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/trellis-kit/trellis/test/gardener/bench/noop"
)

// etcd is the URL of the seed's store. Putting the records back there gives every run the very same start, in a
// fraction of the time that deleting and creating them takes.
type etcd string

// The range of keys in which the API server keeps DNSRecords.
const recordKeys, afterRecordKeys = "/registry/extensions.gardener.cloud/dnsrecords/", "/registry/extensions.gardener.cloud/dnsrecords0"

var etcdClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: noop.Workers}}

type entry struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

// snapshot is the stored form of every DNSRecord.
type snapshot []entry

// findEtcd reads the URL from the arguments of the API server that this process has started.
func findEtcd() (etcd, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return "", err
	}
	for _, proc := range all {
		if stat, err := proc.Stat(); err != nil || stat.PPID != os.Getpid() {
			continue
		}
		args, _ := proc.CmdLine() // A child that has ended is not the one.
		for _, arg := range args {
			if url, found := strings.CutPrefix(arg, "--etcd-servers="); found {
				return etcd(url), nil
			}
		}
	}
	return "", errors.New("no child of this process has the flag --etcd-servers")
}

// save reads in pages, since a reply may have only 4 MiB.
func (e etcd) save(ctx context.Context) (saved snapshot, _ error) {
	for from := recordKeys; ; from = string(saved[len(saved)-1].Key) + "\x00" {
		reply, err := e.post(ctx, "range", etcdRequest{Key: []byte(from), RangeEnd: []byte(afterRecordKeys), Limit: 1000})
		if saved = append(saved, reply.KVs...); err != nil || !reply.More {
			return saved, err
		}
	}
}

// load returns a resourceVersion that DNSRecords have reached once all are back.
func (e etcd) load(ctx context.Context, saved snapshot) (string, error) {
	put := func(stored entry) (etcdReply, error) {
		return e.post(ctx, "put", etcdRequest{Key: stored.Key, Value: stored.Value})
	}
	err := inParallel(len(saved)-1, func(i int) error {
		_, err := put(saved[i+1])
		return err
	})
	if err != nil || len(saved) == 0 {
		return "", err
	}
	last, err := put(saved[0])
	return last.Header.Revision, err
}

type etcdRequest struct {
	Key      []byte `json:"key,omitempty"`
	RangeEnd []byte `json:"range_end,omitempty"`
	Value    []byte `json:"value,omitempty"`
	Limit    int    `json:"limit,omitempty"`
}

type etcdReply struct {
	Header  struct{ Revision string }
	KVs     []entry
	More    bool
	Message string
}

// post calls etcd's JSON gateway.
func (e etcd) post(ctx context.Context, method string, body etcdRequest) (reply etcdReply, err error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return reply, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(e)+"/v3/kv/"+method, bytes.NewReader(encoded))
	if err != nil {
		return reply, err
	}
	response, err := etcdClient.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || response.StatusCode != http.StatusOK {
		return reply, errors.Join(fmt.Errorf("etcd answered %s with %s: %s", method, response.Status, reply.Message), err)
	}
	return reply, nil
}
