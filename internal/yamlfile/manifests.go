package yamlfile

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"unicode"
	"unicode/utf8"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// Kubernetes and Helm cut manifests into documents by rules of their own, and give each to a new parser. What is a
// string to YAML can so become a document. These checks therefore cut alike, and weigh the very bytes that a parser will get.

// CheckAliases is a cheaper Check for manifests that a program has put together of users' values, and that Kubernetes'
// decoder will read. It parses only documents that may have an alias. A fault in one is an error too, since the parser
// that follows may read on behind it.
func CheckAliases(text []byte, limits Limits) error {
	return weighCuts(limits, mayExpand, [][]byte{text}, cutAsKubernetes, cutBehindJSON)
}

// CheckAliasesForHelm is [CheckAliases] for manifests that Helm will read.
func CheckAliasesForHelm(text []byte, limits Limits) error {
	return weighCuts(limits, mayExpand, [][]byte{text}, cutAsHelm)
}

// CheckManifests is Check for manifests that both Helm and Kubernetes' decoder will read. The limits are for all together.
func CheckManifests(limits Limits, manifests ...string) error {
	texts, size, values := make([][]byte, len(manifests)), 0, 0
	for i, manifest := range manifests {
		if size += len(manifest); size > limits.Text {
			return tooLarge(limits.Text, "")
		}
		texts[i] = []byte(manifest)
		values += marks(texts[i])
	}
	if err := limits.admit(weight{values: values}); err != nil {
		return err
	}
	if err := weighCuts(limits, func([]byte) bool { return true }, texts, cutAsHelm); err != nil {
		return err
	}
	return weighCuts(limits, mayExpand, texts, cutAsKubernetes, cutBehindJSON, cutForUninstall)
}

// cut is one reader's way to find the documents of a text.
type cut func(text []byte) iter.Seq2[[]byte, error]

// weighCuts holds the chosen documents of all texts against the limits, once for each cut.
func weighCuts(limits Limits, chosen func([]byte) bool, texts [][]byte, cuts ...cut) error {
	texts = slices.DeleteFunc(slices.Clone(texts), func(text []byte) bool { return !chosen(text) })
	for _, cut := range cuts {
		s := &scale{limits: limits}
		for _, text := range texts {
			if err := s.weighDocuments(cut(text), chosen); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scale) weighDocuments(documents iter.Seq2[[]byte, error], chosen func([]byte) bool) error {
	number := 0
	for document, err := range documents {
		if number++; err == nil && chosen(document) {
			err = s.weighDocument(document)
		}
		if _, past := errors.AsType[LimitError](err); past {
			return err
		} else if err != nil {
			return fmt.Errorf("document %d: %w", number, err)
		}
	}
	return nil
}

func (s *scale) weighDocument(document []byte) error {
	if !utf8.Valid(document) {
		return errNotUTF8
	}
	s.total.values++ // Even an empty one takes a parser.
	_, _, err := s.check(document, isBlank)
	return cmp.Or(err, s.limits.admit(s.total))
}

func cutAsKubernetes(text []byte) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); ; {
			document, err := reader.Read()
			if errors.Is(err, io.EOF) {
				return
			} else if err != nil { // It would quote the line.
				err = errAfterDashes
			}
			if !yield(document, err) || err != nil {
				return
			}
		}
	}
}

var errAfterDashes = errors.New("more follows on the line of three dashes; begin a new line after them")

// cutBehindJSON is what Kubernetes' decoder does with a text that begins with a brace: it tries JSON, and then goes on
// in YAML behind the first object, or else from the start. There it skips white space up to the end of the line.
func cutBehindJSON(text []byte) iter.Seq2[[]byte, error] {
	if !utilyaml.IsJSONBuffer(text) {
		return cutAsKubernetes(nil)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	_ = decoder.Decode(&json.RawMessage{})
	rest := bytes.TrimLeftFunc(text[decoder.InputOffset():], func(r rune) bool { return r != '\n' && unicode.IsSpace(r) })
	return cutAsKubernetes(bytes.TrimPrefix(rest, []byte("\n")))
}

// cutAsHelm ends a document at any line that begins with three dashes, and trims the first indent of each.
// It is not Helm's own function, which every extension would have to link; a test holds the two together.
func cutAsHelm(text []byte) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for document := range bytes.SplitSeq(append([]byte("\n"), bytes.TrimLeftFunc(text, unicode.IsSpace)...), []byte("\n---")) {
			if document = bytes.TrimLeftFunc(document, unicode.IsSpace); len(document) > 0 && !yield(document, nil) {
				return
			}
		}
	}
}

// cutForUninstall cuts each document again, as Helm does with a stored manifest.
func cutForUninstall(text []byte) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for part := range cutAsHelm(text) {
			for document := range cutAsHelm(part) {
				if !yield(document, nil) {
					return
				}
			}
		}
	}
}
