{{- define "trellis.rbac" -}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "trellis.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{ include "trellis.grant" (dict "root" . "name" (include "trellis.name" .) "namespace" .Release.Namespace "rules" (print (include "trellis.leaseRules" .) (include "trellis.certificateRules" .))) }}
{{- $rules := concat (include "extension.rules" . | fromYamlArray) (include "trellis.registrationRules" . | fromYamlArray) (.Values.extraRules | default list) | toYaml }}
{{ include "trellis.grant" (dict "root" . "name" (include "trellis.globalName" .) "rules" $rules) }}
{{- with include "extension.watchedRules" . }}
{{ include "trellis.grant" (dict "root" $ "name" (include "trellis.globalName" $) "namespace" (include "trellis.watchedNamespace" $) "rules" .) }}
{{- end }}
{{- end }}

{{- define "trellis.watchedNamespace" -}}
{{ .Values.watchNamespace | default .Release.Namespace }}
{{- end }}

{{/* A Role with its binding, or a ClusterRole if there is no namespace. */}}
{{- define "trellis.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
{{- $metadata := merge (pick . "name" "namespace") (dict "labels" (include "trellis.selector" .root | fromYaml)) | toYaml | nindent 2 -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- $metadata }}
rules: {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "trellis.name" .root | quote }}, namespace: {{ .root.Release.Namespace | quote }}}
{{- end }}

{{- define "trellis.leaseRules" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ include "trellis.lease" . }}], verbs: [get, update]}
{{- if (.Values.gardener).version }}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [gardener-extension-heartbeat], verbs: [get, patch]}
{{- end }}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}

{{/* What the reconciler needs wherever its objects are. Takes their group and resource, and the root context. */}}
{{- define "trellis.objectRules" }}
- {apiGroups: [{{ .group }}], resources: [{{ .resource }}], verbs: [get, list, watch, patch]}
- {apiGroups: [{{ .group }}], resources: [{{ .resource }}/status], verbs: [patch]}
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch{{ if not (include "trellis.underGardener" .root) }}, patch{{ end }}]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
{{- if .root.Values.ownerCheck }}
- {apiGroups: [extensions.gardener.cloud], resources: [dnsrecords], verbs: [get, list]}
{{- end }}
{{- end }}

{{/* What the reconciler needs of cluster-scoped kinds. */}}
{{- define "trellis.placeRules" }}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
- {apiGroups: [extensions.gardener.cloud], resources: [clusters], verbs: [get, list, watch]}
{{- end }}
