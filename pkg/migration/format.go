package migration

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

const (
	formatName    = "trellis.dev/backup"
	formatVersion = 1

	preamble = `# A Trellis backup, for "trellis restore". It holds Secrets: keep it as you keep them.
# Comments and layout may change; the checksum at the end covers the content.
`
)

// document is version 1 of the file. Its checksum comes last, so that a file that is cut short has none.
type document struct {
	Format     string           `json:"format"`
	Version    int              `json:"version"`
	TakenAt    string           `json:"takenAt"`
	Source     string           `json:"source"`
	Namespace  map[string]any   `json:"namespace"`
	Objects    []map[string]any `json:"objects"`
	Companions []map[string]any `json:"companions,omitempty"`
	Checksum   string           `json:"checksum"`
}

// sum hashes the content as JSON with sorted keys, and so ignores all that YAML leaves open.
func (d document) sum() (string, error) {
	d.Checksum = ""
	canonical, err := json.Marshal(d)
	return fmt.Sprintf("sha256:%x", sha256.Sum256(canonical)), err
}

func (b *Backup) document() (d document, err error) {
	d = document{Format: formatName, Version: formatVersion, TakenAt: b.takenAt.Format(time.RFC3339), Source: b.source, Namespace: b.home.Object}
	for _, obj := range b.objects {
		d.Objects = append(d.Objects, obj.Object)
	}
	for _, obj := range b.companions {
		d.Companions = append(d.Companions, obj.Object)
	}
	d.Checksum, err = d.sum()
	return d, err
}

// encode goes by way of the JSON that the checksum covers, so the file has its order and its numbers.
func (d document) encode(by taker) ([]byte, error) {
	content, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	tokens := json.NewDecoder(bytes.NewReader(content))
	tokens.UseNumber()
	text := bytes.NewBufferString(preamble + by.comment())
	encoder := yamlv3.NewEncoder(text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = errors.Join(encoder.Encode(nextNode(tokens)), encoder.Close())
	return text.Bytes(), err
}

// fragile matches the strings that the library would leave bare or in a block, and that would not come back: words
// and numbers of YAML 1.1, the merge key, and white space that a reader or an editor drops.
var fragile = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|<<|=|[-+]?\d[\d_]*(:\d+)+(\.[\d_]*)?)$|^\s|[\t\x{85}\x{2028}\x{2029}]`)

// nextNode reads one value of valid JSON.
func nextNode(tokens *json.Decoder) *yamlv3.Node {
	node := &yamlv3.Node{Kind: yamlv3.ScalarNode, Value: "null"}
	token, _ := tokens.Token()
	switch token := token.(type) {
	case json.Delim:
		if node.Kind = yamlv3.SequenceNode; token == '{' {
			node.Kind = yamlv3.MappingNode
		}
		for tokens.More() {
			node.Content = append(node.Content, nextNode(tokens))
		}
		_, _ = tokens.Token()
	case string:
		if node.SetString(token); fragile.MatchString(token) {
			node.Style = yamlv3.DoubleQuotedStyle
		}
	case json.Number, bool:
		node.Value = fmt.Sprint(token)
	}
	return node
}

// decode's errors continue a sentence that begins with the file's name. They never quote a value, which may be secret.
func decode(text []byte) (*Backup, error) {
	text = yamlfile.UTF8(text)
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	o := outlineOf(text)
	if err := o.check(text); err != nil {
		return nil, err
	}
	documents, err := yamlfile.Documents(o.body, backupLimits)
	switch {
	case errors.As(err, new(yamlfile.LimitError)):
		return nil, foreign(fmt.Sprintf("or none that can be read: %v; check that it is the right file", err))
	case err == nil && len(documents) != 1:
		return nil, errSeveral
	case err != nil:
		return nil, fmt.Errorf("is damaged or cut short: %w; or use another copy", err)
	}
	var d document
	strict, err := strictjson.UnmarshalStrict(documents[0], &d)
	switch err = errors.Join(err, errors.Join(strict...)); {
	case d.Format != formatName:
		return nil, foreign(`or has lost its beginning; "trellis backup" writes one`)
	case d.Version > formatVersion:
		return nil, newer(strconv.Itoa(d.Version))
	case d.Checksum == "" && err == nil:
		return nil, errCutShort
	case err != nil:
		return nil, fmt.Errorf("is damaged or cut short: %w; use another copy", err)
	}
	if sum, err := d.sum(); err != nil || sum != d.Checksum {
		return nil, fmt.Errorf("is damaged or cut short: its content does not match its checksum; use another copy, "+
			"or if you changed it on purpose, set the checksum to %s", sum)
	}
	b, err := d.backup()
	if err != nil {
		return nil, fmt.Errorf("is damaged: %w", err)
	}
	b.taker = takerOf(text)
	return b, nil
}

// taker says who took a backup. It is in a comment, since readers of version 1 refuse a field that they do not know.
type taker struct{ cluster, version string }

const takerLine = "# Taken from %+q by Trellis %+q.\n"

var takerPattern = regexp.MustCompile(`(?m)^# Taken from (".*") by Trellis (".*")\.\s*$`)

func (t taker) comment() string {
	if t == (taker{}) {
		return ""
	}
	return fmt.Sprintf(takerLine, t.cluster, t.version)
}

func takerOf(text []byte) (t taker) {
	if match := takerPattern.FindSubmatch(text[:min(len(text), 2048)]); match != nil {
		t.cluster, _ = strconv.Unquote(string(match[1]))
		t.version, _ = strconv.Unquote(string(match[2]))
	}
	return t
}

func (d document) backup() (b *Backup, err error) {
	b = &Backup{source: d.Source, home: objectOf(d.Namespace)}
	if b.takenAt, err = time.Parse(time.RFC3339, d.TakenAt); err != nil || d.Version < 1 {
		return nil, errors.New("it needs a version, and a time such as 2006-01-02T15:04:05Z in takenAt")
	}
	if b.home.GroupVersionKind() != namespaceKind || len(validation.IsDNS1123Label(b.Namespace())) > 0 {
		return nil, errors.New("its field namespace does not hold a Namespace")
	}
	for _, content := range d.Objects {
		b.objects = append(b.objects, objectOf(content))
	}
	for _, content := range d.Companions {
		b.companions = append(b.companions, objectOf(content))
	}
	known := map[ref]bool{}
	for i, obj := range slices.Concat(b.objects, b.companions) {
		inside := obj.GetNamespace() == b.Namespace() && !clusterScoped(obj.GroupVersionKind())
		switch {
		case obj.GetAPIVersion() == "" || obj.GetKind() == "" || obj.GetName() == "" || obj.GetUID() == "":
			return nil, fmt.Errorf("its object number %d needs an apiVersion, a kind, a name and a uid", i+1)
		case !inside && refOf(obj) != ref{clusterKind, b.Namespace()} && !b.comesFromOutside(obj):
			return nil, fmt.Errorf("%s does not belong to the namespace %s", obj, b.Namespace())
		case !firstTime(known, ref{obj.GroupVersionKind(), obj.GetNamespace() + "/" + obj.GetName()}):
			return nil, fmt.Errorf("it holds %s twice", obj)
		}
	}
	return b, nil
}

func objectOf(content map[string]any) *object {
	obj := &object{}
	obj.Object = content
	return obj
}
