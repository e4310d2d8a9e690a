{{- define "extension.kind" }}Plant{{ end }}

{{- define "extension.rules" }}
{{- include "trellis.placeRules" . }}
{{- include "trellis.objectRules" (dict "root" . "group" "trellis.dev" "resource" "plants") }}
{{- end }}
