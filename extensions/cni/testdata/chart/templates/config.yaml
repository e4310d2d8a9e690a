{{- with .Values.refuse }}{{ fail . }}{{ end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-config
data:
  version: {{ .Chart.Version | quote }}
  values: {{ toJson .Values | quote }}
  # Like Cilium's certificates, this differs with each render.
  random: {{ randAlpha 8 | quote }}
  {{- $values := .Values | toJson | fromJson }}
  {{- $ipam := dig "ipam" "mode" "cluster-pool" $values }}
  ipam: {{ $ipam }}
  {{- range $family, $fallback := dict "IPv4" (list true "10.0.0.0/8" 24) "IPv6" (list false "fd00::/104" 120) }}
  {{- $enabled := dig (lower $family) "enabled" (index $fallback 0) $values }}
  enable-{{ lower $family }}: {{ $enabled | quote }}
  {{- if and $enabled (eq $ipam "cluster-pool") }}
  cluster-pool-{{ lower $family }}-cidr: {{ dig "ipam" "operator" (printf "clusterPool%sPodCIDRList" $family) (index $fallback 1) $values | join " " | quote }}
  cluster-pool-{{ lower $family }}-mask-size: {{ dig "ipam" "operator" (printf "clusterPool%sMaskSize" $family) (index $fallback 2) $values | quote }}
  {{- end }}
  {{- end }}
  routing-mode: {{ .Values.routingMode | default "tunnel" }}
  tunnel-protocol: {{ .Values.tunnelProtocol | default "vxlan" }}
  kube-proxy-replacement: {{ .Values.kubeProxyReplacement | default false | quote }}
  cni-exclusive: {{ dig "cni" "exclusive" true $values | quote }}
  {{- with dig "cni" "chainingMode" "" $values }}
  cni-chaining-mode: {{ . }}
  {{- end }}
  {{- /* As in Cilium's chart, off is the absence of a key. */}}
  {{- if dig "encryption" "enabled" false $values }}
  enable-wireguard: "true"
  {{- end }}
  {{- with .Values.extraConfig }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
