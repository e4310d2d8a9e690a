apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "greeter.name" . }}
  namespace: {{ .Release.Namespace }}
data:
  greeting: {{ .Values.greeting | quote }}
