{{- include "backup.check" . -}}
{{- $name := include "trellis.globalName" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "trellis.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{ include "trellis.grant" (dict "root" . "name" $name "rules" (include "backup.clusterRules" .)) }}
{{- range .Values.namespaces }}
{{ include "trellis.grant" (dict "root" $ "name" $name "namespace" . "rules" (include "backup.namespaceRules" $)) }}
{{- end }}
{{- range .Values.hubNamespaces }}
{{ include "trellis.grant" (dict "root" $ "name" (print $name ":hub") "namespace" . "rules" `- {apiGroups: [""], resources: [secrets], verbs: [list]}`) }}
{{- end }}
{{- range .Values.entrySecretNamespaces }}
{{ include "trellis.grant" (dict "root" $ "name" (print $name ":entries") "namespace" . "rules" `- {apiGroups: [""], resources: [secrets], verbs: [get]}`) }}
{{- end }}
