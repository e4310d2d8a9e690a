---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: operatingsystemconfigs.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: OperatingSystemConfig
    listKind: OperatingSystemConfigList
    plural: operatingsystemconfigs
    shortNames:
    - osc
    singular: operatingsystemconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - description: The type of the operating system configuration.
      jsonPath: .spec.type
      name: Type
      type: string
    - description: The purpose of the operating system configuration.
      jsonPath: .spec.purpose
      name: Purpose
      type: string
    - description: Status of operating system configuration.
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
              criConfig:
                properties:
                  cgroupDriver:
                    type: string
                  containerd:
                    properties:
                      plugins:
                        items:
                          properties:
                            op:
                              type: string
                            path:
                              items:
                                type: string
                              type: array
                            values:
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - path
                          type: object
                        type: array
                      registries:
                        items:
                          properties:
                            hosts:
                              items:
                                properties:
                                  caCerts:
                                    items:
                                      type: string
                                    type: array
                                  capabilities:
                                    items:
                                      type: string
                                    type: array
                                  overridePath:
                                    type: boolean
                                  url:
                                    type: string
                                required:
                                - url
                                type: object
                              type: array
                            readinessProbe:
                              type: boolean
                            server:
                              type: string
                            upstream:
                              type: string
                          required:
                          - upstream
                          type: object
                        type: array
                      sandboxImage:
                        type: string
                    required:
                    - sandboxImage
                    type: object
                  name:
                    enum:
                    - containerd
                    type: string
                    x-kubernetes-validations:
                    - message: Value is immutable
                      rule: self == oldSelf
                required:
                - name
                type: object
              files:
                items:
                  properties:
                    content:
                      properties:
                        imageRef:
                          properties:
                            filePathInImage:
                              type: string
                            image:
                              type: string
                          required:
                          - filePathInImage
                          - image
                          type: object
                        inline:
                          properties:
                            data:
                              type: string
                            encoding:
                              type: string
                          required:
                          - data
                          - encoding
                          type: object
                        secretRef:
                          properties:
                            dataKey:
                              type: string
                            name:
                              type: string
                          required:
                          - dataKey
                          - name
                          type: object
                        transmitUnencoded:
                          type: boolean
                      type: object
                    hostName:
                      type: string
                    path:
                      type: string
                    permissions:
                      format: int32
                      minimum: 0
                      type: integer
                  required:
                  - content
                  - path
                  type: object
                type: array
              inPlaceUpdates:
                properties:
                  credentialsRotation:
                    properties:
                      certificateAuthorities:
                        properties:
                          lastInitiationTime:
                            format: date-time
                            type: string
                        type: object
                      serviceAccountKey:
                        properties:
                          lastInitiationTime:
                            format: date-time
                            type: string
                        type: object
                    type: object
                  kubelet:
                    type: string
                  operatingSystemVersion:
                    type: string
                required:
                - kubelet
                - operatingSystemVersion
                type: object
              providerConfig:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              purpose:
                type: string
              type:
                type: string
              units:
                items:
                  properties:
                    command:
                      type: string
                    content:
                      type: string
                    dropIns:
                      items:
                        properties:
                          content:
                            type: string
                          name:
                            type: string
                        required:
                        - content
                        - name
                        type: object
                      type: array
                    enable:
                      type: boolean
                    filePaths:
                      items:
                        type: string
                      type: array
                    name:
                      type: string
                  required:
                  - name
                  type: object
                type: array
            required:
            - purpose
            - type
            type: object
          status:
            properties:
              cloudConfig:
                properties:
                  secretRef:
                    properties:
                      name:
                        type: string
                      namespace:
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - secretRef
                type: object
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
              extensionFiles:
                items:
                  properties:
                    content:
                      properties:
                        imageRef:
                          properties:
                            filePathInImage:
                              type: string
                            image:
                              type: string
                          required:
                          - filePathInImage
                          - image
                          type: object
                        inline:
                          properties:
                            data:
                              type: string
                            encoding:
                              type: string
                          required:
                          - data
                          - encoding
                          type: object
                        secretRef:
                          properties:
                            dataKey:
                              type: string
                            name:
                              type: string
                          required:
                          - dataKey
                          - name
                          type: object
                        transmitUnencoded:
                          type: boolean
                      type: object
                    hostName:
                      type: string
                    path:
                      type: string
                    permissions:
                      format: int32
                      minimum: 0
                      type: integer
                  required:
                  - content
                  - path
                  type: object
                type: array
              extensionUnits:
                items:
                  properties:
                    command:
                      type: string
                    content:
                      type: string
                    dropIns:
                      items:
                        properties:
                          content:
                            type: string
                          name:
                            type: string
                        required:
                        - content
                        - name
                        type: object
                      type: array
                    enable:
                      type: boolean
                    filePaths:
                      items:
                        type: string
                      type: array
                    name:
                      type: string
                  required:
                  - name
                  type: object
                type: array
              inPlaceUpdates:
                properties:
                  osUpdate:
                    properties:
                      args:
                        items:
                          type: string
                        type: array
                      command:
                        type: string
                    required:
                    - command
                    type: object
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
