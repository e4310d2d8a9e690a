flags: null
ipFamilies:
- IPv4
- IPv6
objects:
- apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      kubernetes.io/metadata.name: tigera-operator
      pod-security.kubernetes.io/enforce: privileged
      shoot.gardener.cloud/no-cleanup: "true"
      trellis.dev/managed-by: trellis-cni
      trellis.dev/type: cni
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:pod-security.kubernetes.io/enforce: {}
            f:shoot.gardener.cloud/no-cleanup: {}
            f:trellis.dev/managed-by: {}
            f:trellis.dev/type: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:58Z"
    name: tigera-operator
  spec:
    finalizers:
    - kubernetes
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    annotations:
      trellis.dev/chart-version: v3.29.0
    labels:
      shoot.gardener.cloud/no-cleanup: "true"
      trellis.dev/managed-by: trellis-cni
      trellis.dev/type: cni
    managedFields:
    - apiVersion: apiextensions.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:trellis.dev/chart-version: {}
          f:labels:
            f:shoot.gardener.cloud/no-cleanup: {}
            f:trellis.dev/managed-by: {}
            f:trellis.dev/type: {}
        f:spec:
          f:group: {}
          f:names:
            f:kind: {}
            f:plural: {}
          f:scope: {}
          f:versions: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:58Z"
    - apiVersion: apiextensions.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:acceptedNames:
            f:kind: {}
            f:listKind: {}
            f:plural: {}
            f:singular: {}
          f:conditions:
            k:{"type":"Established"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"NamesAccepted"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
      manager: kube-apiserver
      operation: Update
      subresource: status
      time: "2026-12-29T07:33:58Z"
    name: installations.operator.tigera.io
  spec:
    conversion:
      strategy: None
    group: operator.tigera.io
    names:
      kind: Installation
      listKind: InstallationList
      plural: installations
      singular: installation
    scope: Cluster
    versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
      served: true
      storage: true
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    annotations:
      trellis.dev/chart-version: v3.29.0
    labels:
      shoot.gardener.cloud/no-cleanup: "true"
      trellis.dev/managed-by: trellis-cni
      trellis.dev/type: cni
    managedFields:
    - apiVersion: apiextensions.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:trellis.dev/chart-version: {}
          f:labels:
            f:shoot.gardener.cloud/no-cleanup: {}
            f:trellis.dev/managed-by: {}
            f:trellis.dev/type: {}
        f:spec:
          f:group: {}
          f:names:
            f:kind: {}
            f:plural: {}
          f:scope: {}
          f:versions: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:58Z"
    - apiVersion: apiextensions.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:acceptedNames:
            f:kind: {}
            f:listKind: {}
            f:plural: {}
            f:singular: {}
          f:conditions:
            k:{"type":"Established"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"NamesAccepted"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
      manager: kube-apiserver
      operation: Update
      subresource: status
      time: "2026-12-29T07:33:58Z"
    name: ippools.crd.projectcalico.org
  spec:
    conversion:
      strategy: None
    group: crd.projectcalico.org
    names:
      kind: IPPool
      listKind: IPPoolList
      plural: ippools
      singular: ippool
    scope: Cluster
    versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
      served: true
      storage: true
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      meta.helm.sh/release-name: calico
      meta.helm.sh/release-namespace: tigera-operator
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
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:name: {}
                f:networking.gardener.cloud/to-apiserver: {}
                f:networking.gardener.cloud/to-dns: {}
                f:networking.gardener.cloud/to-public-networks: {}
                f:shoot.gardener.cloud/no-cleanup: {}
            f:spec:
              f:containers:
                k:{"name":"tigera-operator"}:
                  .: {}
                  f:image: {}
                  f:name: {}
              f:dnsPolicy: {}
              f:hostNetwork: {}
              f:tolerations: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:58Z"
    name: tigera-operator
    namespace: tigera-operator
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        name: tigera-operator
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          name: tigera-operator
          networking.gardener.cloud/to-apiserver: allowed
          networking.gardener.cloud/to-dns: allowed
          networking.gardener.cloud/to-public-networks: allowed
          shoot.gardener.cloud/no-cleanup: "true"
      spec:
        containers:
        - image: example.com/operator
          imagePullPolicy: Always
          name: tigera-operator
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirstWithHostNet
        hostNetwork: true
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
        tolerations:
        - effect: NoSchedule
          key: node.gardener.cloud/critical-components-not-ready
          operator: Exists
- apiVersion: operator.tigera.io/v1
  kind: Installation
  metadata:
    annotations:
      meta.helm.sh/release-name: calico
      meta.helm.sh/release-namespace: tigera-operator
    labels:
      app.kubernetes.io/managed-by: Helm
      shoot.gardener.cloud/no-cleanup: "true"
    managedFields:
    - apiVersion: operator.tigera.io/v1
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
          .: {}
          f:calicoKubeControllersDeployment:
            .: {}
            f:metadata:
              .: {}
              f:labels:
                .: {}
                f:shoot.gardener.cloud/no-cleanup: {}
            f:spec:
              .: {}
              f:template:
                .: {}
                f:metadata:
                  .: {}
                  f:labels:
                    .: {}
                    f:networking.gardener.cloud/to-apiserver: {}
                    f:networking.gardener.cloud/to-dns: {}
                    f:networking.gardener.cloud/to-public-networks: {}
                    f:shoot.gardener.cloud/no-cleanup: {}
          f:calicoNetwork:
            .: {}
            f:bgp: {}
            f:ipPools: {}
            f:linuxDataplane: {}
          f:calicoNodeDaemonSet:
            .: {}
            f:metadata:
              .: {}
              f:labels:
                .: {}
                f:gardener.cloud/role: {}
                f:node.gardener.cloud/critical-component: {}
                f:shoot.gardener.cloud/no-cleanup: {}
            f:spec:
              .: {}
              f:template:
                .: {}
                f:metadata:
                  .: {}
                  f:labels:
                    .: {}
                    f:gardener.cloud/role: {}
                    f:networking.gardener.cloud/to-apiserver: {}
                    f:networking.gardener.cloud/to-dns: {}
                    f:networking.gardener.cloud/to-public-networks: {}
                    f:node.gardener.cloud/critical-component: {}
                    f:shoot.gardener.cloud/no-cleanup: {}
          f:cni:
            .: {}
            f:ipam:
              .: {}
              f:type: {}
            f:type: {}
          f:kubernetesProvider: {}
          f:typhaDeployment:
            .: {}
            f:metadata:
              .: {}
              f:labels:
                .: {}
                f:shoot.gardener.cloud/no-cleanup: {}
            f:spec:
              .: {}
              f:template:
                .: {}
                f:metadata:
                  .: {}
                  f:labels:
                    .: {}
                    f:networking.gardener.cloud/to-apiserver: {}
                    f:networking.gardener.cloud/to-dns: {}
                    f:networking.gardener.cloud/to-public-networks: {}
                    f:shoot.gardener.cloud/no-cleanup: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:58Z"
    name: default
  spec:
    calicoKubeControllersDeployment:
      metadata:
        labels:
          shoot.gardener.cloud/no-cleanup: "true"
      spec:
        template:
          metadata:
            labels:
              networking.gardener.cloud/to-apiserver: allowed
              networking.gardener.cloud/to-dns: allowed
              networking.gardener.cloud/to-public-networks: allowed
              shoot.gardener.cloud/no-cleanup: "true"
    calicoNetwork:
      bgp: Disabled
      ipPools:
      - blockSize: 25
        cidr: 100.96.0.0/11
        encapsulation: None
        natOutgoing: Enabled
      - cidr: fd00:10::/56
        encapsulation: None
        natOutgoing: Enabled
      linuxDataplane: BPF
    calicoNodeDaemonSet:
      metadata:
        labels:
          gardener.cloud/role: system-component
          node.gardener.cloud/critical-component: "true"
          shoot.gardener.cloud/no-cleanup: "true"
      spec:
        template:
          metadata:
            labels:
              gardener.cloud/role: system-component
              networking.gardener.cloud/to-apiserver: allowed
              networking.gardener.cloud/to-dns: allowed
              networking.gardener.cloud/to-public-networks: allowed
              node.gardener.cloud/critical-component: "true"
              shoot.gardener.cloud/no-cleanup: "true"
    cni:
      ipam:
        type: HostLocal
      type: Calico
    kubernetesProvider: ""
    typhaDeployment:
      metadata:
        labels:
          shoot.gardener.cloud/no-cleanup: "true"
      spec:
        template:
          metadata:
            labels:
              networking.gardener.cloud/to-apiserver: allowed
              networking.gardener.cloud/to-dns: allowed
              networking.gardener.cloud/to-public-networks: allowed
              shoot.gardener.cloud/no-cleanup: "true"
- apiVersion: v1
  data:
    values.yaml: |
      {}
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
      time: "2026-12-29T07:33:58Z"
    name: trellis-calico-values
    namespace: kube-system
- apiVersion: v1
  data:
    release: SDRzSUFBQUFBQUFDLyt4WllYUGFPaGI5S3g3dGg5MmRBV0pNblJiUDdJZEFna05LU0VzYUczdno1bzBzQ1Z1SkxIa3RHV0k2L2U4N3NqRVFtclRKNjN2N2RuZkswQWJMMHRXOTU5NXpmUVNmQVljcEFRNUFrRkVrUUF0UXZoREErUXdXTkpmcVYwd3lKa3FDZ1FNczB6cHVkNjIyMWY5a3ZuVjZQY2QrMTNuYlBiWjdwdDA3RGtFTE1QaktCWmhJbE5OTVVjR0JBMDZ5akZHQ2phZzBWRTRZbzdLTk9EWCt0dXkyREprSW9mNE9Xa0FxcUFvSkhMRGQ1MHNMb0FUbVN2dWNFZ1V4VkZCLzNzU2xhRXh5MkJZWnlhRVNPV2lCSmNsbHZlT3kxN0g2SGZNclQ2NFY1RmdhbEJzTGtSc3FJVWExZ3lFV3hyQ0M2YS9TYUF6cVdZcElKVUVMd0l4Nk8rT1dkbzBKZEE4Y1hqRFdBb3FrR1lPS1NPRDhjK2RmTTNqVVdPeVVNR1hhcHlvUUVNd0htWmQ2SmJMWU1yb1RjVEFmckZEWnR5NC9aam4wN2Zzck9qZ0w1d01aOVpnS2Zkc2NwbDJHM2RGOU1KOGxWN0dJeDY2ZFJQN044Zmg4bG9XV1Z3YlgzU1Z5dlRLWXo1WW96dGJJOWU2cWVlZFRGcm5lSFhiN1pYVTlQSWtqZjJRR1ZuSVorQmNzT3I4OEhwK3JJdkM3N0lvT1RPaGpodEl6RmZVR0RLVWpNK3BkOUlmMEpNYXVwNUQ3a0dEMzVsaGZqNGNERmM1blNlaU96T0NUZUsvdFZyYmRFUTM5aC9VVkhieU4wcEVLUDRrWXU0eUg4NHRrNHZkWCtxLzJaZkd4OWdYMUJpeFk3OVpEdDcvR1p6YkQ1M2lKVXFuaks3Ri9zNzBmdXZiNnh1MUw2RS90S3pvNGpjNjlOWGE5Y3BheUV2Vm1jemlmaWV2R3hrbTl4M2c0dUlzczJ3eDhWb1R6aTNXRFEvM1BqSW4xRFN6cEtvWitOd210bStPeDY3MEovTzRxY20rS3dPcXJpZlVvSGpXNU50OGY1bldINDdqWTRwQ3k1YVFYUEF4VGxVWHB4K1B4R1N0UWI1WkVGYjVzR2NYWkFiYURKai8zb1I4bTJIOHdoM3k2Q3YwcWQyL0g1N1BsTlo4dUkzcFNlT2xJWXQ5YlQ5SURtM1RRWDN3VS93QXRrQXFzYUZXbGo2bHN2WE82YjBMdzVaY1dXRUpXNklMK0RDaVhDaklHYXc1OUJ2ZEZSSEpPRkpFZmNyR2ttT1RBQWVETGx4YVFLQ0VwYkZoUlgrMjJNazJ6MjY3ZW4welRxZDY2Vnl3b2Uwd2NsR041cFAvN1BsK3ljSjZZb1crdm9kOHZVR25uVitlWEJmVGZMZkhkMlh0b3NTSThGZkhIbnE2UHZycEp2WFhVODhyQThzNUNQOHlpbEpsNjNiTzhjZy93NDVmRmM3bHNjcUY1RWZZdWxuaCtjangyZDdVeDRVMWQyVm0wcWpoNXAyM3QxNjllVy9GbFh1VzA2UUVYRVorYWdmOGdnL2tzaTZ3M2NudytrSGgra1VTbklvYSt2Y2J1U0VidXFJb0Y5VXhkSzVhdThlcDZ5eXN6M25MeDdtekxKV1I1SlU0OXZZK0p1TWRxWHA5by96VHY2NW8vNEIreXBpTDB1OGtqRHVsWWZYdHdjOGI4eSs3MERycWVDajZKbVBSbU5uSTFsbjBLVSs4T0QxY3hHWFp6N0Y4d2xOb011OTU2TWgrVTRYektFQS9aWk80VjBMS1gySHFqd3BTeHlKMnRHOStlNDlkL29BNVd5TzB2by9QTEl1aGQzRS80b0l5c2pBVzkyVjNnUDJTQjlhNkllaGY4NlJxWWx1SFFYcUcwLzYvUW41cUJOZEo5YXpsSisyWDR5anE0R1EyV2tiVjZuUC81WUJWWmZmbC9udmVYOUt6VzdzbGJpNHlqWmZkSXJEakoyM1V2TzJnbnBHZStyenJkZHcwREpQaUN4cnIzd1l4ZWszeXBXOTdleFdrbFdWTEN2OUlxREVhRVZWMjBFanFkR09hWWNKSjNFQk1GUHVLaWpSaUJ2TWdxdHd0U3Q5R01JTDJrVVJEUEcrVkVyVVIrVDNsOGFGbUpOc3lvM1BnS0lHTmlSVEJvZlhzSjV2TGxrN01pWWhTMU4zTWVMM3h4dFByVit1b1JVMnZXOTBWRWhvS3JYREJHY3ZrVDVSOUJ1YlVCZFZvYjBuRkZzWjV5U2lXTVdHV1BaaCtFWVBYRE9OSUM5NXF1Q1hBc3V3VVF4VHJDcm1sMitzY2RzMk1lZGJ1Z0JRaEhNSk5Ga3prd0Zaem9pS0M2S2xRc0tJK0JBODU0dllHbTZNYk9BcHVtMHpVZDU4ZytmcldaWDFxQVVWNDhuRUlGTXdhNXB1N2d3d2pzWWhTWW5FS1NDbjVOdmxFc0I4RGxnbWxMc3BTS3BHMGswa3h3WFd3dHdBVW1oekNqbkNxS0lOdWJ1SUc3OWNkVTRjdTkvVzh0MXo4TXhycThPYTNVYWdiVEN0QXkwL2ljQzZrbUFrR21xMk16VmgvMU5nTUovTmxYZnJCNzd3NEUrbkZJRVRuak9CTzB4ak1SVXFjVVpyUkRIbUNhTWRKQklnVXRrQWw5dEFkdjN2UXEyRkxJNllKVWM5dnQ5aTMvaTNFdGlod1J4emc0NkI4OWM3Qys1YnRUdW1QQUxOTUM0SmJmVTQ0ZFk1ZmpXOTRrdzdubGhsRm5vL3BvR04rSjJ6RnVxOEJ2Z1o2dXhjWlh6dDF5bmY3S25DU01JQ1h5amUwVUtwUk05bmQ3MW9SaE5DRTJhL2M5MWkvMjJNNDNMRzF1djZqU0hHTlRBaTljaUxsODdaS0RxbnRpK2F0eVlCaGJ1UFVMQ2E0ZzVTVGZRZE0yYUFwajRoaDd4WGYwQkVEZndnOXorVUV3aWtySEdMSkNLcEtQYUM2VlQxV2kyOHVVcUdabVVsL3EyQnlqY25OelF3bW1iVkxCOTEwaml3VkJ5akdtNGhvbEJCZU03RHk2SjZWanZLeGp5allYcXAwVGlNdmQraVlJeHpoN29GTEpXMzdMZnc5aWJXL1ZxenRVN05Gc3ZLZmpmbWVpWWJLQUJWTjdCUHVPU0h3eGQzNms0ZzZJK3VTR1QyNzZRNno4amN6OEhkajVhcndlaWM1Ti9GR2NPVVlqTyt1aGpmTGNUR2diVy9YcEdKYTlwVGZGdVdNOGtxRE5yVWNDVWhPS2sxMlQzWXBJeDlob3lHYWIydUsrR1AwaGc0OVZxV01NUG96Mk1OZ1hwUzh1emlkVW4yTWNpcjY5UHZhaWhuRlkwbjhxQzE0WjRmOHdjWDU3Y2w1UE8wNmRobGt3M1NXcXpJaGpiRFZ4UFZ3UDFxSllqM3o5L2E2MlhkczlFTXcvZSt5ZjMyTnYrZjVQWDkxVzlTMll6Q0I2K2tjeW1HV3MvRFVsS2hGWW54OGxCRi8rSFFBQS8vOGFHSnhKTEJ3QUFBPT0=
  kind: Secret
  metadata:
    labels:
      modifiedAt: "1798529638"
      name: calico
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
      time: "2026-12-29T07:33:58Z"
    name: sh.helm.release.v1.calico.v1
    namespace: tigera-operator
  type: helm.sh/release.v1
shoot: |-
  spec:
    kubernetes: {kubeProxy: {enabled: false}, kubeControllerManager: {nodeCIDRMaskSize: 25, nodeCIDRMaskSizeIPv6: 64}}
    systemComponents: {nodeLocalDNS: {enabled: true}}
  status:
    networking: {pods: [100.96.0.0/11, "fd00:10::/56"]}
    advertisedAddresses: [{name: external, url: "https://api.example.com"}]
spec:
  podCIDR: 100.96.0.0/11
  providerConfig:
    overlay:
      enabled: false
  serviceCIDR: 100.64.0.0/13
  type: calico
