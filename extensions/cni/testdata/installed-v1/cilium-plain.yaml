flags: null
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
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:56Z"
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
    exclude-local-address: 169.254.20.10/32
    ipam: cluster-pool
    kube-proxy-replacement: "false"
    random: tLxVfueO
    routing-mode: tunnel
    tunnel-protocol: vxlan
    values: '{"certgen":{"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}}},"cni":{"chainingMode":"portmap","exclusive":false},"envoy":{"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}}},"extraConfig":{"exclude-local-address":"169.254.20.10/32"},"hooks":false,"hubble":{"relay":{"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}}},"ui":{"securityContext":{"enabled":true,"seccompProfile":{"type":"RuntimeDefault"}}}},"ipam":{"operator":{"clusterPoolIPv4PodCIDRList":["100.96.0.0/11"]}},"ipv4":{"enabled":true},"ipv6":{"enabled":false},"kubeProxyReplacement":"false","operator":{"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}},"replicas":1,"securityContext":{"seccompProfile":{"type":"RuntimeDefault"}}},"podSecurityContext":{"seccompProfile":{"type":"RuntimeDefault"}},"refuse":"","sessionAffinity":true}'
    version: 1.17.1
  kind: ConfigMap
  metadata:
    annotations:
      meta.helm.sh/release-name: cilium
      meta.helm.sh/release-namespace: kube-system
    labels:
      app.kubernetes.io/managed-by: Helm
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
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:56Z"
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
        f:rules: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:56Z"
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
              f:annotations: {}
              f:labels:
                f:app: {}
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
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:56Z"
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
          f:replicas: {}
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"operator"}:
                  .: {}
                  f:image: {}
                  f:name: {}
              f:hostNetwork: {}
      manager: trellis-cni
      operation: Apply
      time: "2026-12-29T07:33:56Z"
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
- apiVersion: v1
  data:
    values.yaml: |
      kubeProxyReplacement: true
      cni: {chainingMode: none, exclusive: true}
      podSecurityContext: {seccompProfile: {type: Unconfined}}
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
      time: "2026-12-29T07:33:56Z"
    name: trellis-cilium-values
    namespace: kube-system
- apiVersion: v1
  data:
    release: SDRzSUFBQUFBQUFDLzZ4YWUzT2l5cmIvS2hiM2ozTnZsV1lBWTJhazZ2d2hKQ0xHbUZFamo5NmVPdFVQQW1nM3NBVlVNalhmL1ZZMzRpdE85cDdaazBxcXBCK3IxK08zZm1zMTVwc1VRK1pMbW9RakdoVk1ha3BSL0pwSTJqZnBOVnBuK1grSm45S2s5SW1rU2FxczNyVVV0YVYyWCtUUFdydXRkZTV1bE03dDdaYzc5WE1YU0UySndwL2NRUHdNcjZNMGo1SlkwcVJlbXRMSUp3MVVOdksxVDJtVXRYQWNOZjUzby95ZjFKU3lIT1pGSm1uUzRZRHZUUW1IY0oxelpabWZRd0p6eUQ5ZkdyVHgxMWwxZ25LamZMNVIzaDA4eTJGTXNrWVVOMTZUZGNNUSsvNlZOWVJ3UHByN1daNUpUUW1ta1gyUXRWRzVBalRCSzBtTEMwcWJVdTZ6bE1MY3p5VHRqNE1XaDhGUE9JbGZvK0NtaEl4eURZU3lrdC9PY210QVVtSUd3WWlDRUExc2lzdE9DUnlnWUhVZXZMcktaNy9VbWVmUXpESnU2MmVLMkNSNGRlVkh6OVZUbTlrbFZ1a0dMWk9BTEI4ZW9Vb0xjSjhFYzlVdUNhTkxNTzh2UGJXcm9IanlpQnhiOXB4cFNNeUhPeVBxQllqMWMvQ1NCSDQ3QzBaMFNKRnBoMWlkRnk5OGZLWjNYeWRKUHBwOWZNNUU3UmFBMGZqRjZXOE5wbEJpOWxlZU93MmZneVN3ekU2SW5QbWROY2cvVzBabkJwd2Q5ZHd4SGEzRU9MY2g5L2I3RFhiVWk1eWNKWFJialJQUEhjb2pDaWlPeHlsU2I0TlhROThScHl2djlReXN3ZDUvYjlVZVluWWZzZG90TEtQamVNNU9BZTdUK3ozR1UvQmkwaldZNmZmUTJhWEVrV05jNmt2Z0RtWG9nTlJUK3pKd256SnJNRTJnK3hRQWt6TEFkU3YxTm5TbmlXWGFvYWNHQVdaMkFVeTdISEdiQjhNUXNla0c3ZjJLV2I4QUQvME1tMkZvM1FkWDlNNC9qMmE5RldIOWpEajJtM1dmZEM5MGxwR2N2dTF0WnBoMTgxazgzcURvZkQ5MDlSRE5lbmRmWi9vS09qaXdHTjE2amh4WnhqQkg2cFJhVVMveTFKMkMyMU9LSTJXTDFHNW1SU2ZuRHBRdTk3MlFzOWQ5YUFvWkFtdVdvWC8yUzdteVI1MEhReE9FeUtHWlA5dFduODFkNURuanRkRGZuS1plZXhKWUt6b2h5MGxrR1dFRzNiRnNEYVlsY2VhQnRYellqcGE5NHNtNDNZN2Vnc2k2dCtUSFdTK2EyYm82anF6ZzBkeWx1RDBKQU90blBBOHNCbFpQOTcyNzUrakw3dWwrRWxuM0QrV1RzVHJUYTJqYWhlY01NK0JNZ3VlbHpHTVY4M05SbTFBYzlWYUE5WFBvN0RyOEhPQjBRby90S0RENFdaVEg3dFl5cHN4emRwbkgra3RZOXJhUHMvZStxZmVOM1B5elplNDJSTFhMYXArU29vSFFaNC8xS1VXc0h5SFRYbG1EYllCZGUwUE0rWm0rMFBFQ3orbXN6dFlhSWNYSFdGNkoxOEhtSlJyWWI0Ump6dFUzU04zbVBGN0k3TGFCYTUzRVJ1Kyt6cFFsZEtibGM4VFBmWWVORFRidDBuT25HOHo5UHRCTDZIUmtjSW9WS3VSVHJPZ2I4REFlVHZ2REp4SExjNThtME9tc2dCdGNZT0VodFl5cGVvTGxQNUZLQzh1d0FpdlN2MWlEdm9MYVUxcjc5OUxlRC95Y0k2Zi9Ca3ZsRGJvcC9jZTJ5VXFJMWZ5RnkvcDdkbG1YZGwzSjZTTlAxekVIUE41N1d6SHJLb1JqcjFSRWZsWTI5QXA3ajdsUlBOd1FkNW9pUnNZaWZ3ZmJBSmcyODF3N0kwWXZJZ083UU16T3JBTVBUQlhFT2hRWnloYXpyb3pVOFFiZDE5eCtxQzB5Y1RvRmNIYVR3eHBELzJLWlV3cFlYMEdEU1dERjRCYVovZUlnMTh3Vmo4MXpQQmh1L01FcXg4emVJck8vQkk1Q1VUeXB1YjNtcXdLMjdRalllb25hWVdkK3ZwYjdhUVVjRUJKbkoxdmNuNE14dlpJZlM4UldPWEJEZ1hIb2dvdjRqZ3M0c3dLTDJiY2lqaXBWd2N3S3lHQ29nTE9jdlo1M1JLVXlOQzVsalJQUG9RVjBPdkdMMDExeGVWWmtCY082cHBTMUwvaDZaUW5OZm9yWSs5alZzUlYxM2JRTFlKeHg5T1l4MG5WYzZpbUt6dXNOTlBzbE1iWUJVZ0d6VFByRzZ3Mlk2YUVYanlsaVkycVpYV2FaRHdGVTdjNG82djA1YXArZVF4bm5XMUFLWGx2aW1HNkpTVGNvRWo2cU9URTYrUHNVdDVWZjl2d3p6NGxLUytBUXhYT0hxK2VJWTR6NzFMcUszeC8wTHRRZlRFdHZQdDRnQmxKUW51V0RqQlFhSW1jYmpIanVtNTBVc2FuQXhWTjBQVzlHTXprM1dIOEw3VVBkdjdNR3c4aHpuZ3JQdFdWb2Rrdm9wbUZsYjJmOVBIZ3FvUE5sYzk2ZjFMayszQ0J6L2dzOVVGb1NaOGY3aWtmTDZPWFdJQSt4U1FjOGYvSGc2YzdxWjVGRjVjd2FEQ2xXdXdwbVk5R0RPR3BuQTB6N3paMXRSVC9qeFh4dEhnTjNTbDRueWIrbHBzUVNra2VpVHp6dmxkVXZtbklMcE8vTkszMWttQ1NyN0ZvYnlXRndtb1ptZHdQYlZZaXJVUEcyaFBEd0Y1NmowSkhSV3dFWFVCUlAzODVLZGp5bVpHQnZlYnVBemU0Yk1aUVV4V09abDhiUlFOL2c5aVFucmg1ajFxL1NoSTB6NFBRTDR2WTQ1VzR4bStmQXREUGc4cGJqeHkya3gvcXlwd1pub1pxeGJ2UnhDemtwNXN6bTU3MkJXZWVaMjhIaEtNckUzcTVES1hFNkJXcFBLMmpFVHlMVWxxRW53Tm5sbzNpY2pOUndnOVRzVUs0SnN3c3lxRk9pRjFobVNKRXBGMWdOTnNLWHBiTGk3U3N4NXprMnV4bDB4cDNuU0UrUTJsMlAzTEhpcVdNS25Da0Z2ZlFObS9aUzZENllVdVRxbWVkT3FYZzJlZ0Z1NjlTcm9GUTlNMTdHK3lYcDZ4dGswcVgva2dRdnpGYUJheDNXOEJhWkNNcXhTM3l5ZHc5SFlmZEJGME5Qa2RPUE9hU0JHNGI4ZkREckxKRXFWM2EwOTNnNDBGTjZudHJCdnorRXBxemRmdmtCTkxmSmVrVVRTQzdoK1M3MHJyN0ZaVmQ5bXFSclhsMmZJLzNCYyt3Y3FaMFg0UDdLTGVYVTVXTSt2eVJtdDZ4ZGpod090ZkRKYzRZVThZemxHVHpvM1ZsbVB3Wk9SOTVYejNlaHV0U2pna1cvUUt3cmU3d3lxNTIzZXExbDZObUg4cStFSHZMMGV1aFFNaUFiekRnVVJYZDhERytwejZFNUQ3QzR5ZG1sTlJqTHFEM2sxYWdBRHBXaHljZXFtd2xpM1hKZk5YYUVwNk5KWlgrbVI4RFpiVWlwaDd6cUVFTlArYzBGTXlvVDB5NUdSOTBUMUI3TDh3ZjY4Qnp4MitidURVd09jMHVrZG1SZUhZRTdQTEdYLzhtSDJIZ3F6YUJyNXlPbnN2bmdyMHJHQVpJWDNVZ0lWTHNnRHpUM0hQS3V3N21FTDErRDRrbkVZZm9jaTY3anZxcWNIWWZyQnAzdW9RS2ZuSDFTOVUrNks1YmRZbVZNY2N4dmViYkY3Yit5bDZMWXV6c2ZxK3oyMVQwdFBlVDJaR1hQWGxiMmZHcVBYK2V5UGJOWDlINXFkNjBYWlR3ZkdYcFZiZXZiNEw0akdYRnFyS25tNUc4MDB6L1hQcDBwdGpHMWg4OVRlOXFmSzkyWHFUMTBadk54MzFYMHIzTTZ5ZW9iNzc0NzJuZWd2ZFdKZjlmUGcvRUxjSWNxZE1aMGJuWkxZbHc1OTEyM2VqcDNWdFhlNll1WnZlUCtKQlh1bDNnd3Y3UHVIN1pQOTNyK1ErcS9rdi9BMVRQVXBybkF6aSs4UlVCdG5XTFdsMUhiZWp6bW1WNXl1ZEFaaC9WYmdSUGZuTndPT3NkMWg0N2xaM2lrdXdYdU1PUnJmNDVMZHFISDdFem9wdmEzK0Q0SmpuWU05MWpVajl4Mmtxc3Z6SmFKMmkzaFcxSjF2bjh6WHcrNFBkSDVvNUp4cHM5ZmxJWjkxL0tmcHJTQnRQQXpTZnNtaVhaRjBsNGh6ZnltbEtUK0d1YkptcytzL1pSR0dHYVNwbnh2U212L3RjaTRUT2w3VThwdzZETll2MWlybm82bnlyS3N0TVR2aXl4cjRoZElUZWsxb2hmdjNxcTNpSjgyeXFka0cvdnJWcVhWUlhINjRMcHlJR1JQN2FROHlUdzFES0hUT1Z6Sm5pTzlRR3FIamd5ZCt1WTRJKzQ0Sld5KzMyZDNqVmpmZ1A2WWVtMjdoTzYwTXhGMTNMNGw0bG8ycGg2L2ZyazZ2NG94Nk94RUlwTUIzZkpBMkE0UFFJZEJwME5CWFplNWIvK3lhWlNxVjQzY3g5aGY1NEVmODQ5cFFtWStMdFpSWGhwSm5Qczc4ZUkwOHpGT1dQcDFuWEQzOFpHOFRMbnNhUkh6VSs3OVYxalFYUHIrbmN1Tkl5RTBoRkVjeGNGVFF2aktORm5uREtaU1UvSjNtQlpadFBIMzhmN2VsUHg0azVTLzZYaC9sNitoY2JCTm5FYjhGazB3cEMxSXlOclBNa21UbEx2dWpkcTV2VkhsRzBYKzFCYnZhY01Db1VyKzJxZndkeWxVUlBzdGwxTDhHQ0xxRTBuTDE0WGYvQm1oMzV0U2xFTEcxNXptQ3ZkcjdxKy9KZ20xdm01dXZ5YkVzTzZub3lqTEplMFBTWkhsbSs3ZGpYd2pmMUlVNlQrVmtNM3RPMDJxOGJ1ejhUcFFxd0w1WDlmSnJwejZLWVhZWjM2Y1M1b2twcVh6eFAybm5tdGVjOWxQT2Y1M2FKQmxVUkwzWGwrak9NckxnMzhZaktOWG43dFZhclZhaS9oL0dyT2tXR05mYTFUZkozeTYra0ovRVIrL0c5QWFHMlVScjZLWWFJMlp2OTVFMk85aG5CUnh2b2pycnltMFJkeG9jSmFxeFM3aVJmeVB6anRJM1NPbGxTWUpiWEVVdEhCRTFscmpEQ1BYRnpLWXJWcFo5T1pyallXazNpNGtzU3lPV25YQ3QxaENmSzJ4VC9oNjlwRDFmSnZBUzdXemdwZ1F6V2U0Z3k4bjdpNjNYRXRwclhHWjBYd3B6eEx0ekFnK3lsSGNTam1NVytzamppOU9XY09ZSkV4cjVLT2QvVnI0ejJJc0tmS2poWGtSeDc0UVdIM2lJdk1FSjFScmJIWVV4bnltS2laYTQxL2ZGalhOTGlUdDIrSUtPS3Z4YzNoV1l4eWdDMGxiWEVCMElXQys0SVJiclR1bFhMRytqb0hVWEJ4cGQzRkk1MFZGdkw5ZG9STUtydFpmalpnUThDNW9FaGNnMm9GYVQvNHNpTG1TSmFqNXQ2dGNSSWV0NytYdGFYQ3haK3FmUDRDZndLRllyYXhaY2grMEg1TDJRdEwrV0p6VDlrTHc5a0lROXpYZDluTjNsM09IZ0Y4amNLSDFIdm5OUy9WK2s0K2JpME1udDVBMHBma0RULzlDNUg2bmdyeTVGUFBDRVJmc1g3djRYeUt2YTFxdHZpMnVxYndDL1JPbnZSK3llS3VpNkg5RTVtc0U4UTBzOGpCWlIyOHdqNUw0WnZVbHU0bVNUOGV5WWxUQW1pYlUvN0NtckF2cVo5b2lialZnR3BucnBFZ3pzYXJWNEg0UXRPZG5Rc042UEU2SW4rMjlnT3JCd00vL2prbm5iMy9PcllKcG1wMFljQTk5bHNRei8rT1NtS1UrRnNPWlQzMmNKMnZ4MEdnd21PTndCSkZQcy8xSWd4K2dOV0RBTWM5WmU2OVV2ZUgwRExFNmpwTmNPRGZUR3Z5U1VVL1FjNm1YY2h1TmcwNzhCeWR4RHFQWVh4OTN0Qm9SZzRHdk5md2RaQ24xYjNEQ1BvbjlXbzJuV3ZRWmNrNk80RC9uY1RtTy9sbjRXWDQrMkdqZ3RCRDFYV2IxZUpoaytkalBlVVMwaGlpOEp4TmZyWHV0VVpIQ2I0NnErTThNd1RzZjVNaUJoSTd4cmZsRGF5Zy9FKzZqcEwrTytQWEFua3I0eGRpZWl6akc5WEw4U2tnVzhlbC9weWhOY1cvTlVvaDV6eW82bWF6TWNwK0pmejFKYWZsZjV1ZGhRaVJOeWpJb2ZmLy9BQUFBLy84NVpFenB1eU1BQUE9PQ==
  kind: Secret
  metadata:
    labels:
      modifiedAt: "1798529636"
      name: cilium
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
      time: "2026-12-29T07:33:56Z"
    name: sh.helm.release.v1.cilium.v1
    namespace: kube-system
  type: helm.sh/release.v1
shoot: ""
spec:
  podCIDR: 100.96.0.0/11
  providerConfig:
    version: 1.17.1
  serviceCIDR: 100.64.0.0/13
  type: cilium
