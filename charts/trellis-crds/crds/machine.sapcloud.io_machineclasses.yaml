---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: machineclasses.machine.sapcloud.io
spec:
  group: machine.sapcloud.io
  names:
    kind: MachineClass
    listKind: MachineClassList
    plural: machineclasses
    shortNames:
    - mcc
    singular: machineclass
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          credentialsSecretRef:
            properties:
              name:
                type: string
              namespace:
                type: string
            type: object
            x-kubernetes-map-type: atomic
          kind:
            type: string
          metadata:
            type: object
          nodeTemplate:
            properties:
              architecture:
                type: string
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                type: object
              instanceType:
                type: string
              region:
                type: string
              virtualCapacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                type: object
              zone:
                type: string
            required:
            - capacity
            - instanceType
            - region
            - zone
            type: object
            x-kubernetes-preserve-unknown-fields: true
          provider:
            type: string
          providerSpec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          secretRef:
            properties:
              name:
                type: string
              namespace:
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - providerSpec
        type: object
    served: true
    storage: true
