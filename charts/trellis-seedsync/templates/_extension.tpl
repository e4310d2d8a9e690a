{{- define "extension.kind" }}Seed{{ end }}

{{- define "extension.args" }}
- --namespace={{ include "trellis.watchedNamespace" . }}
{{- end }}

{{- define "extension.rules" }}
{{- include "trellis.placeRules" . }}
{{- end }}

{{- define "extension.watchedRules" }}
{{- include "trellis.objectRules" (dict "root" . "group" "trellis.dev" "resource" "seeds") }}
{{- end }}
