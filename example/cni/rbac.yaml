# All that trellis-cni needs in the cluster that holds the Networks. Leader election, the heartbeat and
# --legacy-object each add a rule; see docs/reference/cni.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trellis-cni
rules:
  - apiGroups: [extensions.gardener.cloud]
    resources: [networks]
    verbs: [get, list, watch, patch]
  - apiGroups: [extensions.gardener.cloud]
    resources: [networks/status]
    verbs: [patch]
  - apiGroups: [extensions.gardener.cloud]
    resources: [clusters]
    verbs: [list, watch]
  - apiGroups: [extensions.gardener.cloud]
    resources: [dnsrecords] # For the owner check.
    verbs: [get, list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
