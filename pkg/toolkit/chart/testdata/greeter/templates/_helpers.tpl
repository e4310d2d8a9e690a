{{- define "greeter.name" }}{{ .Release.Name }}{{ end }}
