---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dnsrecords.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: DNSRecord
    listKind: DNSRecordList
    plural: dnsrecords
    shortNames:
    - dns
    singular: dnsrecord
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - description: The DNS record provider type.
      jsonPath: .spec.type
      name: Type
      type: string
    - description: The DNS record domain name.
      jsonPath: .spec.name
      name: Domain Name
      type: string
    - description: The DNS record type (A, CNAME, or TXT).
      jsonPath: .spec.recordType
      name: Record Type
      type: string
    - jsonPath: .status.lastOperation.state
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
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
              name:
                type: string
              providerConfig:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              recordType:
                type: string
              region:
                type: string
              secretRef:
                properties:
                  name:
                    type: string
                  namespace:
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              ttl:
                format: int64
                type: integer
              type:
                type: string
              values:
                items:
                  type: string
                type: array
              zone:
                type: string
            required:
            - name
            - recordType
            - secretRef
            - type
            - values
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
              zone:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
