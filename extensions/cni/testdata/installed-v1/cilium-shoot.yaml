flags:
- --registry-overwrite=mirror.example.com
ipFamilies:
- IPv4
objects:
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    annotations:
      meta.helm.sh/release-name: cilium
      meta.helm.sh/release-namespace: kube-system
    labels:
      app.kubernetes.io/managed-by: Helm
      shoot.gardener.cloud/no-cleanup: "true"
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:meta.helm.sh/release-name: {}
            f:meta.helm.sh/release-namespace: {}
          f:labels:
            f:app.kubernetes.io/managed-by: {}
            f:shoot.gardener.cloud/no-cleanup: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:57Z"
    name: cilium
    namespace: kube-system
- apiVersion: v1
  data:
    cluster-pool-ipv4-cidr: 100.96.0.0/11
    cluster-pool-ipv4-mask-size: "24"
    cni-chaining-mode: portmap
    cni-exclusive: "false"
    enable-ipv4: "true"
    enable-ipv6: "false"
    ipam: cluster-pool
    kube-proxy-replacement: "false"
    random: MdxYXpvj
    routing-mode: tunnel
    tunnel-protocol: vxlan
    values: '{"certgen":{"image":{"repository":"mirror.example.com/cilium/certgen","useDigest":false},"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}}},"clustermesh":{"apiserver":{"image":{"repository":"mirror.example.com/cilium/clustermesh-apiserver","useDigest":false}}},"cni":{"chainingMode":"portmap","exclusive":false},"envoy":{"enabled":false,"image":{"repository":"mirror.example.com/cilium/cilium-envoy","useDigest":false},"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}}},"hooks":false,"hubble":{"relay":{"enabled":true,"image":{"repository":"mirror.example.com/cilium/hubble-relay","useDigest":false},"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}}},"tls":{"auto":{"method":"cronJob"}},"ui":{"backend":{"image":{"repository":"mirror.example.com/cilium/hubble-ui-backend","useDigest":false}},"enabled":true,"frontend":{"image":{"repository":"mirror.example.com/cilium/hubble-ui","useDigest":false}},"securityContext":{"enabled":true,"seccompProfile":{"type":"RuntimeDefault"}}}},"image":{"repository":"mirror.example.com/cilium/cilium","useDigest":false},"ipam":{"operator":{"clusterPoolIPv4PodCIDRList":["100.96.0.0/11"]}},"ipv4":{"enabled":true},"ipv6":{"enabled":false},"kubeProxyReplacement":"false","nodeinit":{"image":{"repository":"mirror.example.com/cilium/startup-script","useDigest":false}},"operator":{"image":{"repository":"mirror.example.com/cilium/operator","useDigest":false},"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}},"replicas":1,"securityContext":{"seccompProfile":{"type":"RuntimeDefault"}}},"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}},"preflight":{"image":{"repository":"mirror.example.com/cilium/cilium","useDigest":false}},"refuse":"","sessionAffinity":true}'
    version: 1.17.1
  kind: ConfigMap
  metadata:
    annotations:
      meta.helm.sh/release-name: cilium
      meta.helm.sh/release-namespace: kube-system
    labels:
      app.kubernetes.io/managed-by: Helm
      shoot.gardener.cloud/no-cleanup: "true"
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:cluster-pool-ipv4-cidr: {}
          f:cluster-pool-ipv4-mask-size: {}
          f:cni-chaining-mode: {}
          f:cni-exclusive: {}
          f:enable-ipv4: {}
          f:enable-ipv6: {}
          f:ipam: {}
          f:kube-proxy-replacement: {}
          f:random: {}
          f:routing-mode: {}
          f:tunnel-protocol: {}
          f:values: {}
          f:version: {}
        f:metadata:
          f:annotations:
            f:meta.helm.sh/release-name: {}
            f:meta.helm.sh/release-namespace: {}
          f:labels:
            f:app.kubernetes.io/managed-by: {}
            f:shoot.gardener.cloud/no-cleanup: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:57Z"
    name: cilium-config
    namespace: kube-system
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    annotations:
      meta.helm.sh/release-name: cilium
      meta.helm.sh/release-namespace: kube-system
    labels:
      app.kubernetes.io/managed-by: Helm
      shoot.gardener.cloud/no-cleanup: "true"
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:meta.helm.sh/release-name: {}
            f:meta.helm.sh/release-namespace: {}
          f:labels:
            f:app.kubernetes.io/managed-by: {}
            f:shoot.gardener.cloud/no-cleanup: {}
        f:rules: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:57Z"
    name: cilium
  rules:
  - apiGroups:
    - ""
    resources:
    - nodes
    verbs:
    - get
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    annotations:
      deprecated.daemonset.template.generation: "1"
      meta.helm.sh/release-name: cilium
      meta.helm.sh/release-namespace: kube-system
    labels:
      app.kubernetes.io/managed-by: Helm
      gardener.cloud/role: system-component
      node.gardener.cloud/critical-component: "true"
      shoot.gardener.cloud/no-cleanup: "true"
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:meta.helm.sh/release-name: {}
            f:meta.helm.sh/release-namespace: {}
          f:labels:
            f:app.kubernetes.io/managed-by: {}
            f:gardener.cloud/role: {}
            f:node.gardener.cloud/critical-component: {}
            f:shoot.gardener.cloud/no-cleanup: {}
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:annotations: {}
              f:labels:
                f:app: {}
                f:gardener.cloud/role: {}
                f:networking.gardener.cloud/to-apiserver: {}
                f:networking.gardener.cloud/to-dns: {}
                f:networking.gardener.cloud/to-public-networks: {}
                f:node.gardener.cloud/critical-component: {}
                f:shoot.gardener.cloud/no-cleanup: {}
            f:spec:
              f:containers:
                k:{"name":"cilium-agent"}:
                  .: {}
                  f:image: {}
                  f:name: {}
                  f:resources:
                    f:requests:
                      f:cpu: {}
              f:hostNetwork: {}
              f:hostPID: {}
              f:tolerations: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:57Z"
    name: cilium
    namespace: kube-system
  spec:
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: agent
    template:
      metadata:
        labels:
          app: agent
          gardener.cloud/role: system-component
          networking.gardener.cloud/to-apiserver: allowed
          networking.gardener.cloud/to-dns: allowed
          networking.gardener.cloud/to-public-networks: allowed
          node.gardener.cloud/critical-component: "true"
          shoot.gardener.cloud/no-cleanup: "true"
      spec:
        containers:
        - image: example.com/agent:1.17.1
          imagePullPolicy: IfNotPresent
          name: cilium-agent
          resources:
            requests:
              cpu: "1"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        hostNetwork: true
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
        tolerations:
        - effect: NoSchedule
          key: node.gardener.cloud/critical-components-not-ready
          operator: Exists
    updateStrategy:
      rollingUpdate:
        maxSurge: 0
        maxUnavailable: 1
      type: RollingUpdate
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      meta.helm.sh/release-name: cilium
      meta.helm.sh/release-namespace: kube-system
    labels:
      app.kubernetes.io/managed-by: Helm
      shoot.gardener.cloud/no-cleanup: "true"
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:meta.helm.sh/release-name: {}
            f:meta.helm.sh/release-namespace: {}
          f:labels:
            f:app.kubernetes.io/managed-by: {}
            f:shoot.gardener.cloud/no-cleanup: {}
        f:spec:
          f:replicas: {}
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:app: {}
                f:networking.gardener.cloud/to-apiserver: {}
                f:networking.gardener.cloud/to-dns: {}
                f:networking.gardener.cloud/to-public-networks: {}
                f:shoot.gardener.cloud/no-cleanup: {}
            f:spec:
              f:containers:
                k:{"name":"operator"}:
                  .: {}
                  f:image: {}
                  f:name: {}
              f:hostNetwork: {}
              f:tolerations: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:57Z"
    name: cilium-operator
    namespace: kube-system
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: operator
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: operator
          networking.gardener.cloud/to-apiserver: allowed
          networking.gardener.cloud/to-dns: allowed
          networking.gardener.cloud/to-public-networks: allowed
          shoot.gardener.cloud/no-cleanup: "true"
      spec:
        containers:
        - image: example.com/operator
          imagePullPolicy: Always
          name: operator
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        hostNetwork: true
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
        tolerations:
        - effect: NoSchedule
          key: node.gardener.cloud/critical-components-not-ready
          operator: Exists
- apiVersion: v1
  data:
    values.yaml: |
      operator:
        replicas: 1
      envoy:
        enabled: false
      hubble:
        relay:
          enabled: true
        ui:
          enabled: true
        tls:
          auto:
            method: cronJob
  kind: ConfigMap
  metadata:
    annotations:
      trellis.dev/format: v1
    labels:
      shoot.gardener.cloud/no-cleanup: "true"
      trellis.dev/managed-by: trellis-cni
      trellis.dev/type: cni
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:values.yaml: {}
        f:metadata:
          f:annotations:
            .: {}
            f:trellis.dev/format: {}
          f:labels:
            .: {}
            f:shoot.gardener.cloud/no-cleanup: {}
            f:trellis.dev/managed-by: {}
            f:trellis.dev/type: {}
      manager: cni.test
      operation: Update
      time: "2026-12-29T07:33:57Z"
    name: trellis-cilium-values
    namespace: kube-system
- apiVersion: v1
  data:
    release: SDRzSUFBQUFBQUFDLzlSYWEzT2l5cnIrS3hibnd6Nm5Tak9BTVROU3RUK0lpWWd4WnFLUjIzYlhycVpwb2JXaFdkQ29aTlg4OTFQTnhWdE0xa3BtemFwenBtWnF0T2wrMytlOVA0Qy9DeEVJa2FBSUVCT2NoVUpUd05HU0NzcnZ3aEluS2Z1UGgySkNjK1FKaWlDTDhrMUxrbHR5OTFuOHFyVGJTdWZtcWl1MXhSdEpsTDg2UWxNZzRJTUhQSlRDQk1jTTAwaFFoRjRjRTR5OGhwczNXSUlJd1drTFJyangzeHVwMlVnRFN0bi9DRTBoWllCbHFhQUllejAvbWdJTVFNSTQ1aEF4NEFFRytPZHp1ellvU1V0RjBwWDA5VXA2cFgvR1FPU2xEUncxbGpScDlJdHovMGdiaFhDK3lsREtVcUVwZ0JnYmUxa2JtUU1nRks0Rkpjb0lhUW9NaFRFQkRLV0M4cTg5aXYzaUYwaWpKZmF2Y2hBU2pxQUFLNkIyeXZTaEYzdWE3NCtKRTdoRGc4QzhrenVtSTBGNTdpOHQ2U3ZLMWRBMlNhcjNyK3Z2eEEyZi9LVWwzdHVXR2h1aGtVT1piTndWOWIzVjNUMlFTZWJjVW44dUc3a1hrcFV6SDZ4c3VTdTUwZE85YXhxaWJVNERUN3U3NmVPZTc0WUQ1anhUSDdWVGYweEd4TldNQU1yejdKbXZ6OVR1OG9teThleDlQVTl5TjNOQ0VqMmJnMjAvbElpbkRkYTJOUTBlZmVycldpZHd6Zm1OUG1SZjlYNW41cGc3WWxzVE1sNFg2OXdHWmxmbisrRUJsM2VrcThDMm5sRGJHb2xqNGhBWVRXSlh2dmFYZlhYbm1WMnh3dW5ydzhwL0wrVVpUK3ZlUTdtYjZmMk9hWnM3eWJFZVhwL3BQL2pQR2ttY21Yb0x6RjNzbVdJRWMzWGxXQ01SbUU1c3l3UFJzUjVTZlRpbHdIcndIWTJFRHNlV3EyMWdUYW11R1lFdCt6NE1qY3pSakh6TWJSNk9BamVjYnR6S3J6QWNaTTdkSUlWYUVPaTMvZ1hjN090NDFsdDc0U0QxVE9ORnY2WGRNOHlpSzhZdmxjMGhETHRzRmswMkxqNDlEeXcxY0dlOW0rOHpkUTFNNk9zaDJkcW1pUFgraUxueWxPaTRoMjE1SjhIMmxFQXNiVjI1bStyNFNPOVE2bkxmRjNJcTdDT3RrRkhrbXQ1WHY2SmNMTzJSNS81SWN3TFhKQ21hYmN2UDJnN2I1aVFwOEd2VDJHNC8rZnFhUEhtcko2ejNneFJZRTFFZlRuUFBuUHY2Nm00N1h2V3loLzcxZHZ6aVkvMVdGKzluUFR3elZIbUNkZjllMjhXdy9lUTc0U0RsZGFDSHp2cmh0bmZ6aUwvdEhtNmZzSDU3bHovMDF5ZTRScHFSMmVZb2Rjd24vM0VsOGxoRlhLL2I5Z2pFdmJVVERoZ3dkeDJ1eHpFN2dSM3VpTlBudWdpUDNiWGVuNGEydVV2dGNMQUNlVzk3UDN2dG0vcmMyR0pmZFcyMzhXUWpMODlKc1RzczhGUzVQaVZ1T01DdVpxejE0ZGFIbHJIeHRQa0pYbURhdm0xMjFpZDcrd0dCaDFoZWlOZmU1cFU3TkY0OG5uT1d1bkhsTGVQeGNyVnUyN0gwbzlpbzNlVk1XZ0Z6bWo5aXJ2ZFZibXlnWnVTMk5kMUE3dmVobWdPekl6ckh1VUlLK1FSSzZzYTVtNHltZzlGREVjdFRuMUpnZHRhTzVaL2x3bDJzOTZmeVVTNy81c29rMC91NnIyUDFtejRjU0c1N1Ntci9udHY3anArWmF3NWVRQzY5QUNzbVAyMmJLQVZRWnM5YzFwK3pTeiszNjBKTkgvcDBIWE9IeDd1eUZZWmR5ZU81bDB0RmZaWTI5REtqeXJseE5OcDQxalIyUTI5UzFPOXc2enVhRWRxV2tYcjlIdmFHUnVhR1JxcnYrOEJVY3NNT2NmdlNGb1pkMFpVbkcvZTI3dTM3MlNKNlppZHp6TjNUZms5Zi9hWnJVK0tFQThrZFB2bDY1Rnk3MmlEYnk5V1laSWR6Qm9lakRScXVHUXlOcmFzTlZvNHBFVGQ2cW50NzNhOHkwRGF3WTZpNTJ3NDY4OU85M0U5cngzUUN6OXlKT3ZmbmNFSXUxTWZLRGRmTXNZSWl4NEhsbk1WM2tvR1o3dXVoY1YzRVVTYXlNOU45YnppU25KT2F2Vngzbmt4RTBEK1hOYUcyU1RKZ2RxSm5zN3ZtOG5Tcys2TjZwdVMxTC9oK2FRVzBRZXlHcjJOWHg3YVk2NXFST2YyVEhyMjV4Nm9LY3pWMjhlbThBZG9nOS9wYjM1V2RVTmZJQzU4M3prd043R2hDM0hCQ2RLMGI2dHFkRDJTak04YTkzOGJ0WXowazVQM1d5WXUrdG9JUjJYb2EyYmk0OEZIZEUvSGUzOGQ1Vy9xbDZqOXo1c2trZDB4UHNxM1IraEh6SE9NKzFTL203eHZjaGFEaE5MZm5rNDBiT3JHVG45U0Q2RW9rY00ydFArYTFyM1ZpTjV3V2VmR0FMOWZOZUNheWZqallBbU0vOTIvMDRRamI1a05tVzRZSXRHNE9yRGdvN2Uwa2o4T0hESmpmTnFmOHBLNzEwY2JWNXAvZ1FISHVtVHZPSys3MWZvL3BReFpBalF4NS9jTGh3NDArU0xGT3hGUWZqZ2lVdXhJTUp3VUhNZVhPeHRHTUYydTJMZmlNSGZHOUxIS3NxYmQ4b3Y4VW1rSklQWVlMbm5oS21lVnZpblR0Q0QrYUYzaGtRT2s2dlVRamVSb2NsNkhXM1lCMkdlSXlWSnlXZUR6OG1XMUtaTnp2clIzTElXNDBmVGtaMmRHRWVFTmp5K2tDMUxvdlhsK0szV2dpOHRFNEhxb2IySDVpbnFWR01CeVVaUkpPVXNjY1pKN1Y0eTEzQzhNNWN6UWpkU3hPT2Q2bWtIWTRFRzNaUHduVkxPemk5eW5rVXpZUERhN3Z4WmwxSHJrZFBCMkxNVkhadFI4bFppZHoyOU15TmFLSEl0UjZYNldPdVdQamFFTEhjckJ4NVhRL3JyM1F5THhoWFJJOVg5Y0M0bXBpQm1WL1UvZ3lsOWFjdm5yYW5FR3Rtd0p6MG5uRUtuWGxiaksySnBJdFQ0aGpUb25UaTErZ1pxd0s3TU1wY1MwMXRhMHBLYjczZXo1c3E4UXVVNm44SHZJeFBzaTlnYnB4TmJKQ3o5Ui9EZzNac2ZUOUhrNlJ2YUxsR0RrOE9sdWxZMkgzSGt0ZmpWMXpFUEdVZHF3ZzRQcWRXV2ZseW1KcFI3dktoMzE3aWs5TDIvL251NmtwS3RmZjNrak5MVTNXaEFMdlBEMWZoZDVTdHpEdnlnOVBjY0tuNnlOVzcyelRZSzdjZVhhc3o5eWxITHQ4d3ErdlBLMmIxeTUzVFo1cXdZTnRqb2pMSzVaWDhMQjNvMnVEeURFN1lqVTlYNFhxSEVlWkZvUE1EYnVpelNlejNIbXA5K3A5TlgxWC9vWFFBMTVlZHgzaURiME5ESGtxRnV6NEVONWNuUU50N3NQaVRzN0k5ZUZFZE5zalBvMHl4eVFpMFBoYWVXZmlodDI4bWhvN2o1ZWpSa1EwVTdGajdqWmVyZ1o4Nm5oOU5lWjNMakFrb3FjWjJmaUFuYnJ0aVRpL0kzZVBtTjl0N2w2Y3AvMjFsU3QzUkQ0ZEhXdDBaQy8vSis1alk4c2tCWmJCeG1acDg5NWZwWXg5U3A2eGtjQ1JqY3k3STh3MnZWY001eng5K1I0M2VzSThUUitqZ25YY2xwT3pZM0pzd096dUovQ1I3cU9wZjhTdXd2UWFTaE1DSTM2WForamMvZ3RuaVJ2Wk42ZHJwZDFJcnRyU0hUT2Uxc2JzZVczTXA4WmtPUmVObWJFbXQxT2pxejlMay9tNHI1YlR0cjRickJqSm1MZkd1dFVjL1J2UDFLKzFUMmVTMFo4YW84ZXBNUjNNcGU3ejFCaVpzL2xrWUVucTl6bDVTdXM3M29vZFZReTB0ejd5Yi9JNG5Edzcxa2dHNW9UTXRXN3U5Uy9vZmNWV2o2K2RUTFZYZUdGbzdMZy92VEx2VjNBNHY5RnY3N1lQdHlwN3MvVmZxSC9IVWxPM1RWaVJPNTk0aXVDMlZRTERnZWkyOWZ0RG5hazVsd3ZNU1ZBL0ZUanl6ZEhkUWVld2I4OVlQdEpIdWx2SEdnVjg3OGQ2eVM2d1F5TXRzTW1ETGJ5bC9zR09VWldMNnFHM0hkWHFjMmlJbnR6TndRc3RtZStmck5kOTNoNWhmbTlrbk9ENWc5RlFzWlovTjRVTklCbEtCZVYzb2FBcmdySUVKRVZOZ2NZb0FZd20vRXFDWW9JaFNBVkYrdEVVRXJUTVVpNVQrTkVVVWhpZ0VOUVAxc3B2QjYyaUtFcXQ0dSt6S0NyRlgwZG9Da3RNenA2OWxROFR2MnlrTDNRYm9hUlZvam9iVGtlSmMxUGVsdkZiRnJLeXJRZWV5UGVPMlpIZDl2cm0rUGFmYzVYcTBjUTlHQnFZcjVYRGh3K25RYWQyK3ZIK2ZaQ0dSdnorOVdtNkx6UnRJSG5hdDZPRTRZVVJiUGgrdXozYXVPdDRZL3YwbjRYUC81Qk1DdVVqU081N2lCTG1vNGgveENId1VSVVBtbUpHazF4UWhCQW5DVTJ1MEE2RU1VRlhrSVpmeWdlcVgrcWpUU0ZMMFMzMlVjcXE4UDVvQ2pIMVpnaG1DV1o1bjBZTTdZcW5zeW1Da0lieDk0VHlHUEVWbHNjYzZEU0xPT1JidEFRWlljS1BIeHdreVZLR2toQ2xBZDhKWXB5aVpJT1NUMkU5eUdvZEJGMUFYaWlPY09HYUFPQUlSLzREOVRqRW1DWXNCTEhRRk5DT2k4TWJkREFYUlJ1YTgwTW9BaTVCM2o3UFB3eTArSzlWeXZ0Vm5nMHkxeVVWS2dKT2NiTWsrd1RzVW1LckZQZXJZRE5TTkJLUU1Wbzk2ZytvSnlnQ1RHZzBvcTdBOTJSRjZGd0ExeWp5UHBNcGxTVVpidFZDTG1WSjg5eGh5NFFiOVpNcTMxQ1Z2dmJibWZZUHVQSEhaM1B5Y2xoeERFSXU2cmlmVjhYMm5WS2lmOTljZjZkZVg3K2RqakUvOXk5QkVzV3I3czJWZUNWK2tTVGgzd1dnZUhQOXlxcHkvZVoxVWYxb0N1dk1SZDhUdXN1bktDWUFvaEJGVEZDRTRyTFFGQ0xxSVJ4aDlwbGdwQXdrTEl0YjVYdWhOeUp5Yk8xSEZlelAvcEl5YVI1UDA0dXA4NkdTKzNrNGNZS1dCUHZCcDRMeGR1WVZaWkdtbUVhOTVaTEhPdDluVFFnaXZDeTJDcTFXYXhIOVYyTkdzd1FpcFZGSnZmZ3FiaEVkM3VvcGpZMjBpTlk0OHBUR0RDVWJERkVQUXBwRmJCSFZMeGlWUmRSb0VPQWlraFlmRytVYnlpc2ZKQjZLVUhJRkNjMjhMeEZ0UVlKQWxNVktZeUZ3aEF1QmIrZk1wQWEwaUJiUlR5SGQ0NmtxcnhWVFNscThxbG9RZTRuU09LbTV5eHREa0s1YktYNUJIS2Q4WGFLRUVXN1ZZN0FWVWc4cGpXb00xbGYzczVBZkswSlRuaXhMdGhCOWF2amh3czNaRWQ1S2xCTmtmSldYZWl2bXRkNUtEc1YrZGpRQmtVZERwZkhnN1d3cjNxeUtOWnF4QTJ5V1JSRXFCSmFmdUVoR0lTVktZN01qSU9KWFNsYW9OUDd4KzZMbVJRdEIrWDFScG0zNThaQzRDMEZaL0RFN1dnak54U0Y3Ri90Q1gxd29yVkxEYVhHVmE3eThDbjJuQmJZb2luUnh6SlRLL1h1Szh4UDRMekdtTjZ3cFFVUzRWSEhNbXdvbGRjcnd3L3Q4T1haRndYYkt3MVdycjY4MlB3bitpRVg5TFJFb2JtNk9RSmNqdlVaTndDdnJpcm45T2VPT3VkYmZZaHdqYVpWV0dhUGxwNUo3RldjcTlzVTNjeXhWRWxUazZmUDU5NHFIdlpWN3pRdHVyZG5ZWDZEK0hiWHBKZisrd3ZKUmgvLzRxWngvT3lGNGV5MUYxZ3lrS3RjMzJkcENVUDYxT09Wcmk0S3dMUXJHZHNuZTZ0ck54V0xtRnk4eHQ4S3dxcHMzRjN2Mjl2bmduWEs0ZHlKNDZvblBxRHBJK01XRjJGenNtZDJDVTdzMzB1OFQ1ZjNYQWR4enZaOFlPKzlsY2VtRVpaYVdHSXBkWnl5d3pzTi9GQU85SmtubDc3MXFTdGN2dU5RREp6Ry9nTTIxU3FyMlU2UXVjUUc4QWhrTGFJSmZBTU0wdWxwL1M2OHcvWElncHYyeWJxZVVvRi9FU3BPTUlDNm0xUUF4MWhLYXhhWFFWb1A3dnVCWUtDMXNxOWQ1NmFhVjU5MTYwVWZzenpqajlKM1JxVDlBSEtkSHB0OENGTkpvaHQ2bDQyY21KNVFncFpIbUtVTThSR0ZNSTk1NmlxMGM5cm1MWUlJWmhvQWM5cDY2NnFjOG04WUlGakJUUkJCa05La3doNERCWUh4c1JZUGJyalNBWDRHdC9WVWZPRGEvMkIxRmxCVVpreXFOS0NPa3ZrQk9wWjdMTGY5OHdHZUYzeERqVWNPUmYrNEdSZytrVVdrQVF1Z1dlWC95b01laGYreEluTGtFdzFhMTUrTHhUNFg0dzJGdU5QYWg1WDhnalJqQUVVb09qbTgxaXJhb05JNmJYeEVHcGU1U2U4ekhYZVVzVXFlVmQxajlMVU1wTzExc05HQ2NGZmVBWWxpdkJ6UmxrOUpiU3FPQWYzVGh1MzZyTk1wNVhLMHlTdmlZSzdMcVlBaGFMaEZrU21OQ1p6QkFYa2JRUWUwYTVjcWZkSHJhaWlockpRaDQrZUY4UFZlVnh0ME9weXo5cXp0SThkdmhnbno4a2htd3B3V0hVcStudDlLUVBsTDVCMGwvWFB5WGEveFl3dis3dXYwN3F1K0NnNHBZbnErL1dUVC9OOHJqK0JmdVVyTjQ5NVhHQUNKQktWaDNxK3pqeGMvWFk1TC9aLy80UEUyQjhPTi9Bd0FBLy8vc2Q1SWxCakFBQUE9PQ==
  kind: Secret
  metadata:
    labels:
      modifiedAt: "1798529637"
      name: cilium
      owner: helm
      shoot.gardener.cloud/no-cleanup: "true"
      status: deployed
      trellis.dev/managed-by: trellis-cni
      trellis.dev/type: cni
      version: "1"
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:release: {}
        f:metadata:
          f:labels:
            .: {}
            f:modifiedAt: {}
            f:name: {}
            f:owner: {}
            f:shoot.gardener.cloud/no-cleanup: {}
            f:status: {}
            f:trellis.dev/managed-by: {}
            f:trellis.dev/type: {}
            f:version: {}
        f:type: {}
      manager: cni.test
      operation: Update
      time: "2026-12-29T07:33:57Z"
    name: sh.helm.release.v1.cilium.v1
    namespace: kube-system
  type: helm.sh/release.v1
shoot: '{}'
spec:
  podCIDR: 100.96.0.0/11
  providerConfig:
    version: 1.17.1
  serviceCIDR: 100.64.0.0/13
  type: cilium
