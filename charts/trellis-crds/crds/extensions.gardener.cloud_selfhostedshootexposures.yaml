---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: selfhostedshootexposures.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: SelfHostedShootExposure
    listKind: SelfHostedShootExposureList
    plural: selfhostedshootexposures
    shortNames:
    - exp
    singular: selfhostedshootexposure
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - description: The type of the self hosted shoot exposure provider for this resource.
      jsonPath: .spec.type
      name: Type
      type: string
    - description: The IP of the first LoadBalancer ingress.
      jsonPath: .status.ingress[0].ip
      name: IP
      type: string
    - description: The Hostname of the first LoadBalancer ingress.
      jsonPath: .status.ingress[0].hostname
      name: Hostname
      type: string
    - description: Status of self hosted shoot exposure resource.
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
              class:
                type: string
                x-kubernetes-validations:
                - message: Value is immutable
                  rule: self == oldSelf
              credentialsRef:
                properties:
                  apiVersion:
                    type: string
                  fieldPath:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                  resourceVersion:
                    type: string
                  uid:
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              endpoints:
                items:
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
                    nodeName:
                      type: string
                  required:
                  - addresses
                  - nodeName
                  type: object
                type: array
              port:
                format: int32
                type: integer
              providerConfig:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              type:
                type: string
            required:
            - endpoints
            - port
            - type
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
              ingress:
                items:
                  properties:
                    hostname:
                      type: string
                    ip:
                      type: string
                    ipMode:
                      type: string
                    ports:
                      items:
                        properties:
                          error:
                            maxLength: 316
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                            type: string
                          port:
                            format: int32
                            type: integer
                          protocol:
                            type: string
                        required:
                        - error
                        - port
                        - protocol
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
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
