package release

import (
	"regexp"

	"sigs.k8s.io/yaml"

	"github.com/trellis-kit/trellis/extensions/cni/internal/values"
)

// secretPath finds the values that are credentials. Inside a list, a bare key is more likely a toleration's.
var secretPath = regexp.MustCompile(`(?i)^[^\[]*(key|secret|password|token|psk)$|tls\.key$|pullsecrets\.`)

func isCredential(path, value string) bool {
	return len(value) > len("false") && secretPath.MatchString(path)
}

// SplitCredentials returns a release's values as text for the owner's ConfigMap, and apart from it the credentials
// among them. Helm has kept those in a Secret, and more people may read a ConfigMap.
func SplitCredentials(all values.Values) (text string, credentials values.Values, err error) {
	rest := values.Merge(all)
	if values.Check(rest) == nil { // Otherwise they may be huge, and will be refused as the owner's values.
		credentials = takeCredentials(rest, "")
	}
	encoded, err := yaml.Marshal(rest)
	return string(encoded), credentials, err
}

// takeCredentials takes the whole of a list that has one, since layers of values do not merge lists.
func takeCredentials(tree values.Values, prefix string) values.Values {
	taken := values.Values{}
	for key, value := range tree {
		if branch, isMap := value.(values.Values); isMap {
			if branch = takeCredentials(branch, prefix+key+"."); len(branch) > 0 {
				taken[key] = branch
			}
			continue
		}
		for path, text := range values.Flatten(values.Values{prefix + key: value}) {
			if isCredential(path, text) {
				taken[key] = value
				delete(tree, key)
			}
		}
	}
	return taken
}
