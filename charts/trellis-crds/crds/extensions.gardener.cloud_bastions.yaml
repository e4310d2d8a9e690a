---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: bastions.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: Bastion
    listKind: BastionList
    plural: bastions
    singular: bastion
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - description: The public IP address of the temporary bastion host
      jsonPath: .status.ingress.ip
      name: IP
      type: string
    - description: The public hostname of the temporary bastion host
      jsonPath: .status.ingress.hostname
      name: Hostname
      type: string
    - description: The bastion's age.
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
              ingress:
                items:
                  properties:
                    ipBlock:
                      properties:
                        cidr:
                          type: string
                        except:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - cidr
                      type: object
                  required:
                  - ipBlock
                  type: object
                type: array
              providerConfig:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              type:
                type: string
              userData:
                format: byte
                type: string
            required:
            - ingress
            - type
            - userData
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
