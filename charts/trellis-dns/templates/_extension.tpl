{{- define "extension.kind" }}DNSRecord{{ end }}

{{- define "extension.rules" }}
{{- include "trellis.placeRules" . }}
{{- include "trellis.objectRules" (dict "root" . "group" "extensions.gardener.cloud" "resource" "dnsrecords") }}
{{- end }}
