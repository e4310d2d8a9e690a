---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: managedresources.resources.gardener.cloud
spec:
  group: resources.gardener.cloud
  names:
    kind: ManagedResource
    listKind: ManagedResourceList
    plural: managedresources
    shortNames:
    - mr
    singular: managedresource
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - description: The class identifies which resource manager is responsible for
        this ManagedResource.
      jsonPath: .spec.class
      name: Class
      type: string
    - description: ' Indicates whether all resources have been applied.'
      jsonPath: .status.conditions[?(@.type=="ResourcesApplied")].status
      name: Applied
      type: string
    - description: Indicates whether all resources are healthy.
      jsonPath: .status.conditions[?(@.type=="ResourcesHealthy")].status
      name: Healthy
      type: string
    - description: Indicates whether some resources are still progressing to be rolled
        out.
      jsonPath: .status.conditions[?(@.type=="ResourcesProgressing")].status
      name: Progressing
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
              deletePersistentVolumeClaims:
                type: boolean
              equivalences:
                items:
                  items:
                    properties:
                      group:
                        type: string
                      kind:
                        type: string
                    required:
                    - group
                    - kind
                    type: object
                  type: array
                type: array
              forceOverwriteAnnotations:
                type: boolean
              forceOverwriteLabels:
                type: boolean
              injectLabels:
                additionalProperties:
                  type: string
                type: object
              keepObjects:
                type: boolean
              secretRefs:
                items:
                  properties:
                    name:
                      default: ""
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
            required:
            - secretRefs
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
              observedGeneration:
                format: int64
                type: integer
              resources:
                items:
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      type: object
                    apiVersion:
                      type: string
                    fieldPath:
                      type: string
                    kind:
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      type: object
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
                type: array
              secretsDataChecksum:
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
