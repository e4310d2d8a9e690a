package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// scale measures what documents come to with their aliases expanded. It remembers the weight of each anchor, and so
// visits each node once, however often aliases repeat it.
type scale struct {
	limits  Limits
	total   weight
	anchors map[*yaml.Node]weight
}

// parse returns the documents that are not empty. Nodes share what aliases repeat, so they can be weighed cheaply.
// The library's own limit counts aliases but not their length, and its check of keys takes quadratic time.
func (s *scale) parse(text []byte) (documents []*yaml.Node, err error) {
	if err := s.limits.admit(weight{values: marks(text)}); err != nil {
		return nil, err
	}
	if hasTagDirective(text) {
		return nil, LimitError("it has a %TAG directive, whose repeats cannot be measured; remove that line and the tags that use it")
	}
	if hasLaterByteOrderMark(text) && mayExpand(text) {
		return nil, errors.New("it has a byte order mark after its start; remove that")
	}
	s.anchors = map[*yaml.Node]weight{}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		document := &yaml.Node{}
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, s.limits.explain(text, err)
		}
		w, err := s.weigh(&document.Content[0])
		if s.total.add(w); err == nil {
			err = s.limits.admit(s.total)
		}
		if err != nil {
			return nil, err
		}
		if document.Content[0].Tag != nullTag {
			documents = append(documents, document)
		}
	}
}

const nullTag = "!!null"

// weigh also puts in the place of an alias what it stands for.
func (s *scale) weigh(place **yaml.Node) (w weight, err error) {
	node := *place
	if node.Kind == yaml.AliasNode {
		w, complete := s.anchors[node.Alias]
		if *place = node.Alias; !complete {
			return w, LimitError(fmt.Sprintf("line %d: an anchor contains itself, and has no end with aliases expanded", node.Line))
		}
		return w, nil
	}
	w = weight{bytes: 1 + len(node.Value), values: 1}
	for i := range node.Content {
		part, err := s.weigh(&node.Content[i])
		if w.add(part); err != nil {
			return w, err
		}
	}
	if node.Kind != yaml.ScalarNode {
		w.depth++
	}
	if node.Anchor != "" {
		s.anchors[node] = w
	}
	if err = s.limits.admit(w); err == nil && node.Kind == yaml.MappingNode {
		err = s.checkKeys(node)
	}
	return w, err
}

func (s *scale) checkKeys(mapping *yaml.Node) error {
	seen := map[string]bool{}
	for i := 0; i < len(mapping.Content); i += 2 {
		switch key := mapping.Content[i]; {
		case key.Kind != yaml.ScalarNode || key.Tag == nullTag:
			return fmt.Errorf("line %d: %s", key.Line, needsQuotes)
		case !s.limits.UniqueKeys || key.Tag == "!!merge":
		case seen[key.Value]:
			return fmt.Errorf("line %d: key %.80q already set; remove one of the two", key.Line, key.Value)
		default:
			seen[key.Value] = true
		}
	}
	return nil
}
