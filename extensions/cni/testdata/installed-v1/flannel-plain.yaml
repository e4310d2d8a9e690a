flags: null
ipFamilies:
- IPv4
objects:
- apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      kubernetes.io/metadata.name: kube-flannel
      pod-security.kubernetes.io/enforce: privileged
      trellis.dev/managed-by: trellis-cni
      trellis.dev/type: cni
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:pod-security.kubernetes.io/enforce: {}
            f:trellis.dev/managed-by: {}
            f:trellis.dev/type: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:59Z"
    name: kube-flannel
  spec:
    finalizers:
    - kubernetes
- apiVersion: v1
  data:
    net-conf.json: '{"Backend":{"Type":"vxlan"},"Network":"100.96.0.0/11"}'
  kind: ConfigMap
  metadata:
    annotations:
      meta.helm.sh/release-name: flannel
      meta.helm.sh/release-namespace: kube-flannel
    labels:
      app.kubernetes.io/managed-by: Helm
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:net-conf.json: {}
        f:metadata:
          f:annotations:
            f:meta.helm.sh/release-name: {}
            f:meta.helm.sh/release-namespace: {}
          f:labels:
            f:app.kubernetes.io/managed-by: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:59Z"
    name: kube-flannel-cfg
    namespace: kube-flannel
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    annotations:
      deprecated.daemonset.template.generation: "1"
      meta.helm.sh/release-name: flannel
      meta.helm.sh/release-namespace: kube-flannel
    labels:
      app.kubernetes.io/managed-by: Helm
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
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"kube-flannel"}:
                  .: {}
                  f:command: {}
                  f:image: {}
                  f:name: {}
              f:hostNetwork: {}
              f:volumes:
                k:{"name":"config"}:
                  .: {}
                  f:configMap:
                    f:name: {}
                  f:name: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:59Z"
    name: kube-flannel-ds
    namespace: kube-flannel
  spec:
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: flannel
    template:
      metadata:
        labels:
          app: flannel
      spec:
        containers:
        - command:
          - flanneld
          - --ip-masq
          - --kube-subnet-mgr
          image: example.com/flannel:v0.28.1
          imagePullPolicy: IfNotPresent
          name: kube-flannel
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        hostNetwork: true
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
        volumes:
        - configMap:
            defaultMode: 420
            name: kube-flannel-cfg
          name: config
    updateStrategy:
      rollingUpdate:
        maxSurge: 0
        maxUnavailable: 1
      type: RollingUpdate
- apiVersion: v1
  data:
    values.yaml: |
      {}
  kind: ConfigMap
  metadata:
    annotations:
      trellis.dev/format: v1
    labels:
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
            f:trellis.dev/managed-by: {}
            f:trellis.dev/type: {}
      manager: cni.test
      operation: Update
      time: "2026-12-29T07:33:59Z"
    name: trellis-flannel-values
    namespace: kube-system
- apiVersion: v1
  data:
    release: SDRzSUFBQUFBQUFDLzZSV2IyK2p1QlArS3NpL0YvczdLYVJBbXV3RzZWNGtkQ0UwYmFvMmJRZ2NxNVV4RHBEWWhzV0dOSzM2M1U4bS85dTdYYTB1aXRRdzQ1bDVucG54VTE0Qmd4UURFeXdJWkF3VDBBSVpXK1RBZkFXTHJPVGllNHdMa205d0RFeGdhRVpQMVEzVjZEOXFuODFPeCt6MjJ4MnQzK24xOUU0M0FDMUE0RzhHeEppak1pdEVsak5nZ2tGUmtBekhTclJSUklrSnliaUtXS2I4djliL0FDM0FCUlFWQnlZNEZIaHJBWlRDVWtpd0ZBc1lRd0hsN3crTWFsenliWWxhYXh0ZjJ2cUgwbE1CV2N5VmpDbUx2RlRzYmVRbnJqVDVwVmxnTGpob0FWaGtzMk0yUTJJZ09Wb0JrMVdFdElEQXRDQlFZQTdNdnc1QURzYUxIYVQyQmxLSmF3c1krUE5oTWFPekRUSklIUzN6SkY1K0hVT0RWTUZWbnR3Yi9TcWdoRDE2OXRxaU9va2RlK1hQSDlLN0pFOWNwNXRHM2xQUGRZVHUweWNSME9jMG9sMFNXZm95b0dnY09MYm1QK1pqMXhwV3dmeGUrREpYMXYyQmpINTFsdzAvNDgxd0JiMko1bHJYZDhIOG9STjFya3MzRzFRemF2UFltNzNjc0dFZGZKMFV3Y2hOM05WMTZodUNSUFErYzYxMEgvZUU1ME55RmtNRDdudmRLdkRXbFUvdEpUUm1WV0N0a29VMTFDS3RlSW1NUy9uN09mYjZXakFkOWhmM3ViaVphbVBjNGNLMUhyanZYWk5vZEp2Y0xiVWs4bWFid0hoS3hzNUQ0WGZ1RTVmYWEyUzVpWHVza1kybnAzZ25KSEpteTlqcGI5elJPb21kL2xoeWRVZDYzNkwyR3M0Q2d0aWtpSXpMbnV2WWF6UzZyVTk3L2VEWUpQTDYxWk14MDM2ajF5dTBMbDZRTTFzMjUwWkhETTJ6TlVnaXo5WjhJNzNkY2V1NUkvSDVsT3RpcnNrWmFZR25yeVBIMW9KbVpvUEVkZDVoa0RacnlIK2VaeUF4ckFQdnRtZGxnMjJNazlhbzgzQ1k4VjAyMUJDYmthTi9Va2ZzSVlWZWx5QjJFbWNOa3B2cHNQSTluZHhsd3pMMnJzbU5kK2o5ZUg5bW00TUkzNHZsT1lJZFd5RG5tZHpRU1IxTit6Unk3Q3FpTTM3SEpON3VGWFRzVFd4MXZXQisvUUs5M1h4T2FycldjQmtadXZDOTdtcTNwMnRFWit2QTY2NWNxK3Y1M3JNZXpHK3I0d3k2S2FMeGkydGRIMm9GbG51K2MvdmVXSU1rcG4wZWV6cEJML2twQitHT3hKN3JNaks2RkhxSU43MmhRUkZvZW9xdThnUWJQN3R6c2R6blAwRUwwRHdXV1hQNXp6WFErR0xxbHdGNCs5WUNOU1NWMUluWGcxQ1pyd0NXaVpRT29LcFpvVkxJZjRBV1VOVlZGV0dWVnhIRFFxVkpDYjYxUUFUUkNqTXBzdlV6Z1V6cVVKSEhWaGFYd0FTNjFqWXVMOXRhVzd2UWUxSTZNY0ZJNUNVd1g5L2VXb0NqRkZPNGw2enQweEd3cG1tNjJud2ZOYzFzdmxLcUZ4bDVwMnBiaWI2bzlZdDh6WENwYmdtOTB6YmMwY1lOM1Y5MXBBVlF6aFpaOHE0aG1NR0k0SW45S1A5d1lJcXl3dSs0YXUxK2I4dFY2dnJPVS9lQUNXUldDbG0yd0Z3QUU2aXFHckwvS2RPOEtoRTJsVjJWaTMrVzU1QWRwZDVVYWoxa2twRVpNa1dSWTVCZzIwc3VmWjllUXpEY2ppTUU1bXNJSGpjRkRvRVpia2NUZ3JkV0NDWllyUE55MVpqUElJZmc3VlBJVmhtTFRjVnFPbkFMaTVEdC81OXRDMEtLVGFYWmdoMUVGUzJTa0lYc1AxQ0NSU0dIdDY5OUJUSE4yUlNMWDllT2VjaDRnVkhqMys5Vzg2QW9GQXFVM3NBSUU3NnpLTExTQVpxMDdkSHRRMDdMeVE4NUQvK1lRRkVPNWVVSDVVekFqT0h5R0tNcUtLY1VzdmdraTdwUEVaL2FEamZ0M1BqdXloMmRHWVVKTmhYOERHbEJjQnZsZE45amMvZHljVHo3c1hkN1g1cHpzVnNKVTVFN3ZYZlVPYWtvUGlleVc0b1RLdisrRXVmK2JheGNsTk8zSUwzVjNHRmVRQ1R2NDJtUzVnMm5JSnZ2RklzMGwvTENPUVJ2ZndjQUFQLy81eEZaTnlZS0FBQT0=
  kind: Secret
  metadata:
    labels:
      modifiedAt: "1798529639"
      name: flannel
      owner: helm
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
            f:status: {}
            f:trellis.dev/managed-by: {}
            f:trellis.dev/type: {}
            f:version: {}
        f:type: {}
      manager: cni.test
      operation: Update
      time: "2026-12-29T07:33:59Z"
    name: sh.helm.release.v1.flannel.v1
    namespace: kube-flannel
  type: helm.sh/release.v1
shoot: ""
spec:
  podCIDR: 100.96.0.0/11
  providerConfig:
    proxyMode: nftables
  serviceCIDR: 100.64.0.0/13
  type: flannel
