{{- define "extension.kind" }}Infrastructure, ControlPlane, Worker or BackupEntry{{ end }}
{{- define "extension.webhooks" }}provider-cloud{{ end }}

{{- define "extension.rules" }}
{{- include "trellis.placeRules" . }}
{{- range list "infrastructures" "controlplanes" "workers" "backupentries" }}
{{- include "trellis.objectRules" (dict "root" $ "group" "extensions.gardener.cloud" "resource" .) }}
{{- end }}
- {apiGroups: [resources.gardener.cloud], resources: [managedresources], verbs: [get, create, patch, delete]}
- {apiGroups: [""], resources: [secrets], verbs: [create, update, patch, delete]}
- {apiGroups: [apps], resources: [deployments], verbs: [get, patch]}
- {apiGroups: [machine.sapcloud.io], resources: [machineclasses, machinedeployments, machinesets, machines], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [pods], verbs: [list, delete]}
{{- end }}
