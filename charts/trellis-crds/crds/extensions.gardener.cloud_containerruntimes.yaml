---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: containerruntimes.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: ContainerRuntime
    listKind: ContainerRuntimeList
    plural: containerruntimes
    shortNames:
    - cr
    singular: containerruntime
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - description: The type of the Container Runtime resource.
      jsonPath: .spec.type
      name: Type
      type: string
    - description: status of the last operation, one of Aborted, Processing, Succeeded,
        Error, Failed
      jsonPath: .status.lastOperation.state
      name: Status
      type: string
    - description: creation timestamp
      jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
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
              binaryPath:
                type: string
              class:
                type: string
                x-kubernetes-validations:
                - message: Value is immutable
                  rule: self == oldSelf
              providerConfig:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              type:
                type: string
              workerPool:
                properties:
                  name:
                    type: string
                  selector:
                    properties:
                      matchExpressions:
                        items:
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - name
                - selector
                type: object
            required:
            - binaryPath
            - type
            - workerPool
            type: object
          status:
            properties:
              conditions:
                items:
                  properties:
                    codes:
                      items:
                        type: string
                      type: array
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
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
                  - lastTransitionTime
                  - lastUpdateTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              lastError:
                properties:
                  codes:
                    items:
                      type: string
                    type: array
                  description:
                    type: string
                  lastUpdateTime:
                    format: date-time
                    type: string
                  taskID:
                    type: string
                required:
                - description
                type: object
              lastOperation:
                properties:
                  description:
                    type: string
                  lastUpdateTime:
                    format: date-time
                    type: string
                  progress:
                    format: int32
                    type: integer
                  state:
                    type: string
                  type:
                    type: string
                required:
                - description
                - lastUpdateTime
                - progress
                - state
                - type
                type: object
              observedGeneration:
                format: int64
                type: integer
              providerStatus:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              resources:
                items:
                  properties:
                    name:
                      type: string
                    resourceRef:
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                      x-kubernetes-map-type: atomic
                  required:
                  - name
                  - resourceRef
                  type: object
                type: array
              state:
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
