{{- if .Values.hooks }}
{{- range $name, $events := dict "setup" "post-install,post-upgrade" "cleanup" "pre-delete" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  annotations:
    helm.sh/hook: {{ $events }}
    helm.sh/hook-delete-policy: hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: hook, image: example.com/hook}
{{- end }}
{{- end }}
