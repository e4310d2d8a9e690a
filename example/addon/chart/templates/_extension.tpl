{{- define "extension.kind" }}Extension{{ end }}
{{- define "extension.webhooks" }}addon{{ end }}

{{- define "extension.rules" }}
{{- include "trellis.placeRules" . }}
{{- include "trellis.objectRules" (dict "root" . "group" "extensions.gardener.cloud" "resource" "extensions") }}
- {apiGroups: [resources.gardener.cloud], resources: [managedresources], verbs: [get, create, patch, delete]}
- {apiGroups: [""], resources: [secrets], verbs: [create, patch, delete]}
{{- end }}
