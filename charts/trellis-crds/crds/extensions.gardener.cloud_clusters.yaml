---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusters.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: Cluster
    listKind: ClusterList
    plural: clusters
    singular: cluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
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
              cloudProfile:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              seed:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              shoot:
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - cloudProfile
            - shoot
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
