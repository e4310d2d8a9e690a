flags: null
ipFamilies:
- IPv4
- IPv6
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
    cni-exclusive: "false"
    enable-ipv4: "true"
    enable-ipv6: "true"
    exclude-local-address: 169.254.20.10/32
    ipam: kubernetes
    kube-proxy-replacement: "true"
    random: yMkrwKOR
    routing-mode: native
    tunnel-protocol: vxlan
    values: '{"certgen":{"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}}},"cni":{"exclusive":false},"envoy":{"enabled":false,"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}}},"extraConfig":{"exclude-local-address":"169.254.20.10/32"},"hooks":false,"hubble":{"relay":{"enabled":true,"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}}},"tls":{"auto":{"method":"cronJob"}},"ui":{"enabled":true,"securityContext":{"enabled":true,"seccompProfile":{"type":"RuntimeDefault"}}}},"ipam":{"mode":"kubernetes","operator":{"clusterPoolIPv4MaskSize":25,"clusterPoolIPv4PodCIDRList":["100.96.0.0/11"],"clusterPoolIPv6MaskSize":64,"clusterPoolIPv6PodCIDRList":["fd00:10::/56"]}},"ipv4":{"enabled":true},"ipv4NativeRoutingCIDR":"100.96.0.0/11","ipv6":{"enabled":true},"ipv6NativeRoutingCIDR":"fd00:10::/56","k8sServiceHost":"api.example.com","k8sServicePort":443,"kubeProxyReplacement":"true","nodePort":{"range":"20000,22767"},"operator":{"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}},"replicas":1,"securityContext":{"seccompProfile":{"type":"RuntimeDefault"}}},"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}},"refuse":"","routingMode":"native"}'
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
          f:cni-exclusive: {}
          f:enable-ipv4: {}
          f:enable-ipv6: {}
          f:exclude-local-address: {}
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
                  f:env:
                    k:{"name":"KUBERNETES_SERVICE_HOST"}:
                      .: {}
                      f:name: {}
                      f:value: {}
                    k:{"name":"KUBERNETES_SERVICE_PORT"}:
                      .: {}
                      f:name: {}
                      f:value: {}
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
        - env:
          - name: KUBERNETES_SERVICE_HOST
            value: api.example.com
          - name: KUBERNETES_SERVICE_PORT
            value: "443"
          image: example.com/agent:1.17.1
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
      time: "2026-12-29T07:33:58Z"
    name: trellis-cilium-values
    namespace: kube-system
- apiVersion: v1
  data:
    release: SDRzSUFBQUFBQUFDLzlSYWEyL2lTSmYrSzhqNzRkMlZJRzJiUUlLbDl3TjJnakVCMGpIQnQ1ZlJxRnl1MklieVpleXl3V24xZjE5Vm1Zc2hkRS8zVEkrMDIrcElvZXJVcVhONXpubU9UYjV3TVlnUUozRXd4R0VSY1cwdWpOOFNUdnJDdllWWlRuNzNVSXFUQ25tY3hJbTgyTzhJWWtjY3ZQSjNVcmNyOWU1dTd2dTNmV0Z3M3hVY3JzMWg4Sk1IUEpURExFeEptTVNjeEEzVEZJZklhN2xWaTJRSTR6RHZ3RGhzL1hjcHRGdDVrQ1RrZjdnMmx4TkFpcHlUdU9NOVg5c2NERUJHcU0wUklzQURCTkRmTC8wcVVaYlhGd2szd3QyTjhPSCtCUUd4bDdmQ3VQV1daQzJGbmZ0WDNtTEs2U3BCT2NtNU5nZlMwRGpxS2tWcUFFN2docFBpQXVNMlIxQ1VZa0JRemtuL09WcHhYUHdFay9ndDlHOHFFR0ZxQVRPV1E5MmNhR012OVZUZm4ySW5jTWNHaGxXdmNreEhnT0xTZjdPRU8xVEprVzNpWEZOdUQ1K3hHNzM0YnhiL1pGdHlha1JHQlVWY3V1dkU5OWFQVDBERWhmT1ErRXZScUx3SXI1M2xhRzJMQThHTlg1NWMwK0J0VXc4ODliR3ZoRVBmalViRWVVMTgxTTM5S1o1Z1Z6VUNLQzZMVjdxK2tBZHZMd21aTHI1L3o0czRLSndJeDYvbWFLdEVBdmJVMGNhMjlPRFpUM3hON1FXdXVleHJZM0tuS2IyRlkrNndiYzN4ZE1QV3FRL0UzcDlYb3BOZFh1TXVadHRtbnRqV2hKOWlCOE40bnJyaXJmK215RHZQSFBCN08zMXR2SS9mZTMzR1V3ZFBVQndVbXRJemJYTW5PTmJzNHhsbDVyK3FPSE1XOGdNd2Q2bG44akdzNUxWalRYaGdPcWt0am5qSG11WGFXRStBTmZNZEZVY090YTJTdThEU0UwMDFBbHYwZlJnWmhhTWExWlQ2UEo0RWJxU1g3ajZ1TUJvVnp1TW9oMm9RYUEvK0ZidkozWFF4M0hqUktQZE00MTE3U0FZWE52TXVuNzd2Zlk1Z05DQ0xlRjY2NGZsNVlNbUJ1eGoyUHkva0RUQ2hyMFY0YTV0OHFDa1Q0b282MXNKaGFJczdBWFoxREVOaDY0cURYQXNiOTQ2RkFZMDkwN08zZmFJeUhReHJtaUxmb1lxdi9SR1gva1IxQXRmRU9WcHM2OS9WWFdpYjg0elpyK3FwM1gzeHRRMSs4ZFl2b2FZRU9iRG12RGJXSzg5Yyt0cjZjVHRkRDR1WmNydWR2dnVoOXFEeFQ0dGh1REJrY1I1cS9wTzZTMkgzeFhlaVVVN3JRSXVjemV4aDJIOE83M2V6aDVkUWUzaXNac3Jteks2SmFoUzJPY2tkODhWL1h2TTBWekc5MSsxNkdJYkRqUk9OQ0RCM1BYcVBZL1lDTzlwaFI2RjNZWnE3VzAzUkk5dmM1WFkwV29OcXVIMWFmSXpONGR6VUluZWF1aXM5MGFqcWMwTHFqcGs5ZTZ6cjJJMUdvYXNhRzIyODlhRmxsSjY2UExNWG1MWnZtNzNObWF3U1lIaks1WlY4SFgxZXUyUGozYU9ZcytUU0ZiZUU1c3RWQjEzSDBocTVrUWR2QzJFTlRMMTZEdW05SDdCUlF0V29iRXN2SVkzN1dLNkEyZU9kSmxZdzA0K2hJSmZPNDN5aWp5WXpsc3Z6bUNiQTdHMGN5Ny9Bd21PcUticll3UElmcm9nTFRkRjhMWlR2dGZGSWNMczZQc1QzMHQvdnhKbTQ1dWdkVk1JN3NGTDh0MzNqaFFDSzVKWHErakcvdEV1L3J0VDBxVThmY3U3UWZPOTloZEZBOENqMktvSFZaKzNEc0REMm1KdkdrOUt6OU5TTnZEbXIzL0hXZDFRanNpMGo5NVJoNkkyTndvMk1YRHYyQVYxd294NTJGV0VMb3dIdml2UFNmVGowOWlPMzhKN1pLeHh6OTNLVVVlUjdUZFd4RTQwRWQvemlhN0Z6NjZxajRxaFhKWUlkTFFrY1QwbzAzaEFZR1Z0WEhhMGRVOEJ1L0hMbzdZZCtWWUN1RVRxR1hMbmRvTGM4bDZWeDJqaW1FM2ptanRkb1BNZHpmS1UrMW02MElZNFZNSXdEeTduSTc3d0FDODNYSXVPVzVWSEVvclBRZkc4OEVaeXptcjFlZDU2SWVhQmM2cG9udG9rTFlQYmlWM093b2ZxMFVQTW5CMDZwRHJHZzhzSWFxS1BValQ3bTdwQmJ4dXVxVVRqS1dZOHVuMEpaaHBXY3V1RTUzd0IxVkhuSzFuZEZKOUpVL0U3NXhsbklnUjNQc1J2TnNhWU9JazE5OUlGbzlLYmg4STlwdDNrUGptaS9kU3JXMTlZd3hsdFB4YVVic2hnZGVtSjRqSGNUdDNWYzl2MW5TVHdSVjQ3cENiWTEyVHlIRkdNMHB0cFYvSDVqZHNGb3JGZjJjbDY2a1pNNjFWazk4SzZBQTlmYytsTmErMm92ZFNPZDRXSVdYcStiNllJblNqVGFBdVBJKzMxdFBBbHRjMWJZbHNFRGRWQUJLdzFxZjN2WjgzaFdBUE8rUEo5UERyVStLVjExK1JkbW9MVHl6QjJkSzU0MFpVaTBNUW1naXNlMGZ1RjQxdGRHZWFoaFB0ZkdFd3pGZ1FDak9adEJUTEZYT3FyeGJpMjJiSjZ4WXlwTFlzZlN2YmVYNU45Y200c1NqNFJzVGp3Zm1jVjdTYmgxdUsvdEszTmtrQ1NiL05vWVNXSFFMRU4xVUlKdW5lSTZWWFFzOFdqNkM5c1U4RlFaYmh6THdXNnN2NTlSZGp6SDN0alkwbkVCcW9OM1R4RlNONTd6bEJxblk3bUUzUmZpV1hJTW8xRmRKdEU4ZDh4UjRWbEQybkszTUZvU1J6Vnl4NklqeDdkSFNEc2E4YmJvbjZWcUVRM0M3NCtRTDhVeU11aDk3ODZpOTB6OW9IQmtOTEgzNjBnbFpxOXd1M29OalhqR1VxMHBjdUtZT3pLTjU4bFVERXBYekk5MDdVVkc0WTBQSlRIME5UWEFyc29YVVBSTEZzdEsyTkR4MVZPWEJLcURISmp6M25Nb0o2NDR5S2JXWExERk9YWk1IVHZEOUIycXhwclpQdGF4YThtNWJlbVlmVmFHUHV6SzJLNmhWSCtPS0kyUEttOGtsNjZLMStnMThWOGpRM1FzN1NoRFIyU1B0UnlqZ28yemV6Z3l2NCsyS0hMcW1xT1lRdHF4Z29EZTd5eDZhMWZrYXorNmV6d2MyMU42WHRyK3Y3OExUVjY2dmY4R05MZEp0c0VKOEM3aCtTSDFscnlGMVVDY3ZhUVpaZGZuVUg2MFRZTzRZdS9Wc2Y3S1Uwb3o1SE82di9iVVFYVUl1V3RTcUFVejI1eGdsMVlzcmVEeHNLK3BvOWd4ZS95ZVBUK2s2dEtPR2hhandvMEd2RTJaV2V5OUgyUTFSYzYvcS85SzZnRXRyOGNlOXNaZUNTTUtSVFlkbjlKYnlVdWdMbjNJbnVTTVNodlBlYmM3b1d4VU9DYm1nVXJYNmljVE54cFVlOWJZZWJRY1ZjeWpoUnc2NXE3MEtqbWdyT01wY2txZlhHQ0VlVTgxaXVuSjlzVHR6dm5sSTM1OER1blQ1dTdkZVRudXJWMnh4MU4yZEt4SncxLzZ3eDl6WTRzNEI1WkJwbWJ0OHpGZXRZNGpKQytta2NBUmpjSjd4TVEydlE4VHppVjhxWXdidjRRVXBzOHhtem9lYXVic21kUTJZQTZPRE55NHU4SDZqZWtxeW0raE1NY3dwazk1aGtiOXYzSVd1N0hkUDErci9VYml2aTA5RXVObFl5eGVOOFpTTitadlM5NVlHQnY4b0JzRDdWV1lMNmVLWExQdDRXbHdQNUZNYVdzOHRKckd6M1FoM3gxaXVoQU1SVGNtejdxaGo1YkM0RlUzSnVaaU9SOVpndng1aVYveXd4UHZmanJhVDZERFRTTysyZk40L3VwWUV4R1ljN3hVQjVXblhMbjN3N1RhM0R0anRRLzJ3c2pZMFhoNk5lN1hjTHpzYXcrUDI5bURUTDdaK3EvVXYyUEp1ZHZGaEdIbkw3eEZjTHN5aHRHSWQ3dmEwNm5PNUlycUJlWThPTHdWYU1TbThYVFFPOGtkSjVhZjZTT0RyV05OQWlyN2M3MWtGOWlSa1RQYnhORVdQaVQreVkvSkhvdnlxYmMxYXZVMU1uaFBIRlRnUGFrbjN4K3MxeU51R3paL2p6TE83UGtUYXRoUExiKzF1UkxnQXVXYzlJVmo0d29udlFHY296YVhwQ2dESk1ub1RvWlNIRUtRYzVMd3RjMWw2SzNJcVU3dWE1dkxZWUFpY0hpeFZuODYzY3J6dk5CaC8xOTVYbUwvSGE3TnZZWDQ0dDFiL1RMeFV5bDhTcll4eWpxMVZSZmsxQUJPdjM0c280OHNlRzFiTXdya0o4ZnNpVzUzMDI4Ky90TlpaZjlxNGdtTWpaQ3UxZVJEeVduVU93UzlLWDlNMHRoSXY3K3Y1OGRDVTBlQ3A5NDNBRU1MSXlpcHZOMmRsTzRtTFcwLytUZUwrWjhPazF6OUNwTEdIcUtNK0NpbXY2YUp0MEN3eUVKU0tVbE0wSTY5VU0wUmhFbVVmczRTR2xhNlFxcVU2dGFMbU43eWdONUFnUW4zOVN2Vkc0ZFVBdTBnTHZLd1JQdDBmMjF6S0M2VGl1M0Z3TVhJT3dMaEY5eUtkaVFEeXRFbGRydUhPamlCQUhlQTUyVW96em1KRS9xREc3RjNleVB5TndML3FjdGUyd2FGNjliNk00VEJ1WUVrSzM2TmZRU3pBZ0FGU2ZhdnFJUEU0eVFPWmtrOFNWeU95aFRobGJ2emp4ZC9sUGhSTzc2MnVUQUZFYk1nOGFqTXBuQlJGaU9DY3U2OElHbjJDTW8rSnduV1BwZTNNNUJ2RnVFNzRpU3gxNzdjL0p4NGl2YWdUOE9jY05KL09JSG5id2I5Ry82Ry95UUkzRytYNHYyVHJ2N3RoODBMWFc4ZXowc0NMMG1mZW4zdXQ5cUI4dlpERlBicmMwRENFdWxKUWNMWXAycG95cytzWVhMOWI1enZYenQvWmtHYjI5em5DNVNWSVVUamhKcklnVFM4UVRzUXBSamR3Q1E2RS9tY1pJU1RibSs3YlJib3oxbXlxM1NVWWdCUmhHTEMybEtCdURZWEo5NWUrQXVYZ2RpdkM1Zm4rYllvM3ZYdktFeWJ5Zm03Z0d3MysrMVZqUDBVdUgrQk9YWElaelVvWTVZRzZuUUU0dkFOc1RoM09wMVYvRit0UlZKa0VFbXQraHVkVDFlL1VsbkZwMjlucEZZcHJPSk5HSHRTYTUrVklZUkpFWk5WZlBpaVNGckZyUllHTHNJNSs3VlZmOU4wNDRQTVF6SEtiaUJPQ3U5VG5IUWdSaUF1VXFtMVlwbGJjVlNjTXN6Qm9GVzhpditXcFVkN1lCeDJqazJVWHNpYVpYMWpqZDBPaGZ5NUthZU4vc1hHdFlZb3RTNzdJUldsSFVKcW5Sb0RYYU9mT2ltRmJ5Yzc0ZmY4aWd6RVhoSkpyV3EyeWJaUHp6cGJxL1Bhb2QxR2F0VjVwZXVraUdPRXFVYVN3QVJMclhLSFFVeDNhbHFXV3YvNnNqb1EwNHFUdnF5dWdLeGVQNGRadlVhQnR1S2sxUVhVVmd5dUswcFJ0ZHd4dnFzalM2MXFtdHJ2MXozaXNOditwVlkwS0t0aHpXV09tSUlQYWVLb0FqWk5OV3lyaWF6V3hhanMwZ25HRjcvVUI0THpXbzRTVy8xYlRXM3N6SjdjcUhCN3hSWGhOK3pKcnhselRlcW5yS05YVWlqdnJVcThXcktCYTY2OU9uYlZXdW9icExkaXJMZjZEdTJ0T09rL3EzT3FXWEcvZlRqU2IyanMzMzdjL3FDeFNUNHJ4bjhyUm5UWFluVFkrMEJpTllUT2JhdGwrOS9SMDcrdTU5eWk5dXFDRUpuTUJTVmVpRkdlVzlXc3VMcEtpMHhIM1ZmYXF5TTE3bkZOeVpFSk5PaXhMb2Z6VlA0aWtMZFhSNnBjVWE3OEJsci9RdW44U2dQcDB4TGJaeEZya0NsYjNMZGQ3dXUvV0lNOXNFMzlCeEFIYnF3YjBReWsvd2d0ZG1yTysxdnNtTGtBM29DQ0JFa1d2Z01TSnZITjVqNi9DWk5QSjRaWDZuclNFNHorSVhyUENveW9tazRMcEtHYUpVVmFLKzIwYVBRWjU2R2MrWFpZcHdETzk1RjNENHMrSWo4U2pQT1hxT2Z4QUdtYU4xeC9BQ2hLNGdYNjdseHo0WEtXWUNTMThpb25pS1lvU3BPWTFoOFRwV1pmaGdobUlRa3BPUjFsejBQMXR5S2Jwd2d5TTNPRUVTUkp0cmM1QWdRRzA2WVhMZXE3MUFMKzN0aER2QTRIbXU0ejZUaE9DRU5NTHJYaUF1UERCajdYZXFtMy92Y1RNV054UTRSbUxZejl5ekNRcEFQU01FZFppVEtwQlRCT3Rzajd3WU1lTmYzbmpxU0ZpMFBZMmN0Y1BmNlhVdnpUYVc2MWpxbWwvMkFTRXhER0tEc0Z2dE5DY2RsSVEyY1BqYWVsL0tqUEgxOGZGNzh2SG5WRFV4NS9Iejh2WGsrQyszbVJGc001NWZ5SXFzL1AralZWSys3MnR0dDBOb3lBajZSV1EvMG5CaEhwMEVHUDhXeDJ2QXNVblhlRjArb2ZCY3JKK1dLckJkTkNhZ2s4eng4ZENaS2N6T3RNU2kwVzJzYkdaKzFCYXRXUEIvdFZrbUJLaGd6eGpTQy92U0ZJcE5ZOFdjQUFlUVZHcDJzM3FKSitFQkI1SjA1SUowUEFxMDduRCt3cnRSNTNZVTd5WDkzZDJCLzZzZW5nSCtHbjQvQndha01IM3BkYXdzOTBwWk9tUDI5TTEvdFBVOFAvdTU3eXl6dkRsZXE3RWlDV3k4djFieGJOLzQzeWFQNDVxdEJtTDZyekZNRERhN2xPelRIc2IwMVRYUDErZkdlWTU0RDcrcjhCQUFELy82eHl6cCt6S3dBQQ==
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
      time: "2026-12-29T07:33:58Z"
    name: sh.helm.release.v1.cilium.v1
    namespace: kube-system
  type: helm.sh/release.v1
shoot: |-
  spec:
    kubernetes: {kubeProxy: {enabled: false}, kubeControllerManager: {nodeCIDRMaskSize: 25, nodeCIDRMaskSizeIPv6: 64}}
    systemComponents: {nodeLocalDNS: {enabled: true}}
  status:
    networking: {pods: [100.96.0.0/11, "fd00:10::/56"]}
    advertisedAddresses: [{name: external, url: "https://api.example.com"}]
    constraints: [{type: DualStackNodesMigrationReady, status: Progressing, reason: NodesNotMigrated, message: '', lastTransitionTime: null, lastUpdateTime: null}]
spec:
  ipFamilies:
  - IPv4
  - IPv6
  podCIDR: 100.96.0.0/11
  providerConfig:
    nodePortRange: 20000-22767
    overlay:
      enabled: false
    version: 1.17.1
  serviceCIDR: 100.64.0.0/13
  type: cilium
