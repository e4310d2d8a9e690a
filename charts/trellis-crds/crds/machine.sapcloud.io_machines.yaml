---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: machines.machine.sapcloud.io
spec:
  group: machine.sapcloud.io
  names:
    kind: Machine
    listKind: MachineList
    plural: machines
    shortNames:
    - mc
    singular: machine
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - description: Current status of the machine.
      jsonPath: .status.currentStatus.phase
      name: Status
      type: string
    - description: |-
        CreationTimestamp is a timestamp representing the server time when this object was created. It is not guaranteed to be set in happens-before order across separate operations. Clients may not set this value. It is represented in RFC3339 form and is in UTC.
        Populated by the system. Read-only. Null for lists. More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#metadata
      jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - description: Node backing the machine object
      jsonPath: .metadata.labels.node
      name: Node
      type: string
    - description: ProviderID of the infra instance backing the machine object
      jsonPath: .spec.providerID
      name: ProviderID
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              class:
                properties:
                  apiGroup:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                type: object
              creationTimeout:
                type: string
              disableHealthTimeout:
                type: boolean
              drainTimeout:
                type: string
              healthTimeout:
                type: string
              inPlaceUpdateTimeout:
                type: string
              machinePreserveTimeout:
                type: string
              maxEvictRetries:
                format: int32
                type: integer
              nodeConditions:
                type: string
              nodeTemplate:
                properties:
                  metadata:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    properties:
                      configSource:
                        properties:
                          configMap:
                            properties:
                              kubeletConfigKey:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                              resourceVersion:
                                type: string
                              uid:
                                type: string
                            required:
                            - kubeletConfigKey
                            - name
                            - namespace
                            type: object
                        type: object
                      externalID:
                        type: string
                      podCIDR:
                        type: string
                      podCIDRs:
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: set
                      podPreemptionPolicy:
                        properties:
                          disableResizePreemption:
                            items:
                              type: string
                            maxItems: 20
                            type: array
                            x-kubernetes-list-type: set
                        type: object
                      providerID:
                        type: string
                      taints:
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            timeAdded:
                              format: date-time
                              type: string
                            value:
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      unschedulable:
                        type: boolean
                    type: object
                type: object
              providerID:
                type: string
            type: object
          status:
            properties:
              addresses:
                items:
                  properties:
                    address:
                      type: string
                    type:
                      type: string
                  required:
                  - address
                  - type
                  type: object
                type: array
              conditions:
                items:
                  properties:
                    lastHeartbeatTime:
                      format: date-time
                      type: string
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              currentStatus:
                properties:
                  lastUpdateTime:
                    format: date-time
                    type: string
                  phase:
                    type: string
                  preserveExpiryTime:
                    format: date-time
                    type: string
                  timeoutActive:
                    type: boolean
                type: object
              lastKnownState:
                type: string
              lastOperation:
                properties:
                  description:
                    type: string
                  errorCode:
                    type: string
                  lastUpdateTime:
                    format: date-time
                    type: string
                  state:
                    type: string
                  type:
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
