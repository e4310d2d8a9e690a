{{- define "extension.args" }}
- --namespace={{ include "trellis.watchedNamespace" . }}
{{- end }}

{{- define "extension.rules" }}
- {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system, {{ include "trellis.watchedNamespace" . | quote }}], verbs: [get]}
- {apiGroups: [extensions.gardener.cloud], resources: [clusters], resourceNames: [{{ include "trellis.watchedNamespace" . | quote }}], verbs: [get]}
{{- end }}

{{- define "extension.watchedRules" }}
- {apiGroups: [trellis.dev], resources: [seeds], verbs: [list, watch]}
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
{{- if .Values.ownerCheck }}
- {apiGroups: [extensions.gardener.cloud], resources: [dnsrecords], verbs: [get, list]}
{{- end }}
{{- end }}

{{- define "extension.alerts" }}
- alert: TrellisSecretsNotSynced
  expr: trellis_secretsync_seed_up{ {{- include "trellis.job" . -}} } == 0 or trellis_secretsync_failing_secrets{ {{- include "trellis.job" . -}} } > 0
  for: 15m
  labels: {severity: warning}
  annotations: {summary: "A seed does not get all its Secrets; see the Warning events in {{ include "trellis.watchedNamespace" . }}."}
{{- end }}
