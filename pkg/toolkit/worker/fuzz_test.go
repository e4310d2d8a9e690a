package worker

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"testing"
)

// FuzzState holds that a state is refused, or gives machines that can be created.
func FuzzState(f *testing.F) {
	f.Add([]byte(`{"machineDeployments":{"a":{"replicas":1,"machineSets":[{"metadata":{"name":"s"}}],"machines":[{"metadata":{"name":"m","uid":"1"}}]}}}`))
	f.Add([]byte(`{"machineDeployments":{"a":{"machines":[null]},"b":null}}`))
	f.Add([]byte(`{"state":"H4sI"}`))
	packer := gzip.NewWriter(nil)
	f.Fuzz(func(t *testing.T, content []byte) {
		_, _ = decodeState(content)
		var packed bytes.Buffer
		packer.Reset(&packed)
		_, _ = packer.Write(content)
		_ = packer.Close()
		raw, _ := json.Marshal(map[string][]byte{"state": packed.Bytes()})
		state, _ := decodeState(raw)
		for _, deployment := range state {
			for _, machine := range deployment.machines {
				if machine.Name == "" || machine.UID != "" || deployment.replicas < 0 {
					t.Fatalf("%q gives %+v", content, machine)
				}
			}
		}
	})
}
