package chart

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/engine"

	"github.com/trellis-kit/trellis/internal/yamlfile"
)

// renderer has neither a cluster nor DNS to ask.
var renderer = engine.Engine{CustomTemplateFuncs: functions()}

// functions replace those of Helm that lose text, know no limit, or whose results vary: every pass would then write, and restart pods.
func functions() template.FuncMap {
	funcs := template.FuncMap{"quote": quote, "keys": sortedKeys, "values": sortedValues}
	maps.Copy(funcs, yamlfile.HelmFunctions())
	for name := range strings.FieldsSeq(`now ago uuidv4 shuffle randAlpha randAlphaNum randAscii randBytes randInt randNumeric
		bcrypt htpasswd encryptAES genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey`) {
		funcs[name] = func(...any) (any, error) {
			return nil, errors.New("its result differs on every pass; make it once, keep it in a Secret or in status.state, and pass it as a value")
		}
	}
	return funcs
}

// quote also escapes "<no value>", which the engine deletes wherever it stands.
func quote(items ...any) string {
	var quoted []string
	for _, item := range items {
		if data, isBytes := item.([]byte); isBytes {
			item = string(data)
		}
		if item != nil {
			quoted = append(quoted, strconv.Quote(fmt.Sprint(item)))
		}
	}
	return strings.ReplaceAll(strings.Join(quoted, " "), "<no value>", `\u003cno value>`)
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
