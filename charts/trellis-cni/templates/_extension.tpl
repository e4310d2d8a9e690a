{{- define "extension.kind" }}Network{{ end }}

{{- define "extension.rules" }}
{{- include "trellis.placeRules" . }}
{{- include "trellis.objectRules" (dict "root" . "group" "extensions.gardener.cloud" "resource" "networks") }}
{{- end }}
