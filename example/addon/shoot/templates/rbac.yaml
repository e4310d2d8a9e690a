# What the token in the seed's Secret shoot-access-addon may do.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: addon
  namespace: {{ .Release.Namespace }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [addon], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: addon
  namespace: {{ .Release.Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: addon}
subjects:
  - {kind: ServiceAccount, name: addon, namespace: kube-system}
