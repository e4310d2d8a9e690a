---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: workers.extensions.gardener.cloud
spec:
  group: extensions.gardener.cloud
  names:
    kind: Worker
    listKind: WorkerList
    plural: workers
    singular: worker
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - description: The type of the cloud provider for this resource.
      jsonPath: .spec.type
      name: Type
      type: string
    - description: The region into which the worker should be deployed.
      jsonPath: .spec.region
      name: Region
      type: string
    - description: Status of the worker.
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
              infrastructureProviderStatus:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              pools:
                items:
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      type: object
                    architecture:
                      type: string
                    clusterAutoscaler:
                      properties:
                        maxNodeProvisionTime:
                          type: string
                        scaleDownGpuUtilizationThreshold:
                          type: string
                        scaleDownUnneededTime:
                          type: string
                        scaleDownUnreadyTime:
                          type: string
                        scaleDownUtilizationThreshold:
                          type: string
                      type: object
                    dataVolumes:
                      items:
                        properties:
                          encrypted:
                            type: boolean
                          name:
                            type: string
                          size:
                            type: string
                          type:
                            type: string
                        required:
                        - name
                        - size
                        type: object
                      type: array
                    kubeletConfig:
                      properties:
                        containerLogMaxFiles:
                          format: int32
                          type: integer
                        containerLogMaxSize:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        cpuCFSQuota:
                          type: boolean
                        cpuManagerPolicy:
                          type: string
                        evictionHard:
                          properties:
                            imageFSAvailable:
                              type: string
                            imageFSInodesFree:
                              type: string
                            memoryAvailable:
                              type: string
                            nodeFSAvailable:
                              type: string
                            nodeFSInodesFree:
                              type: string
                          type: object
                        evictionMaxPodGracePeriod:
                          format: int32
                          type: integer
                        evictionMinimumReclaim:
                          properties:
                            imageFSAvailable:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            imageFSInodesFree:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            memoryAvailable:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            nodeFSAvailable:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            nodeFSInodesFree:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                          type: object
                        evictionPressureTransitionPeriod:
                          type: string
                        evictionSoft:
                          properties:
                            imageFSAvailable:
                              type: string
                            imageFSInodesFree:
                              type: string
                            memoryAvailable:
                              type: string
                            nodeFSAvailable:
                              type: string
                            nodeFSInodesFree:
                              type: string
                          type: object
                        evictionSoftGracePeriod:
                          properties:
                            imageFSAvailable:
                              type: string
                            imageFSInodesFree:
                              type: string
                            memoryAvailable:
                              type: string
                            nodeFSAvailable:
                              type: string
                            nodeFSInodesFree:
                              type: string
                          type: object
                        failSwapOn:
                          type: boolean
                        featureGates:
                          additionalProperties:
                            type: boolean
                          type: object
                        imageGCHighThresholdPercent:
                          format: int32
                          type: integer
                        imageGCLowThresholdPercent:
                          format: int32
                          type: integer
                        imageMaximumGCAge:
                          type: string
                        imageMinimumGCAge:
                          type: string
                        imagePullCredentialsVerificationPolicy:
                          type: string
                        kubeReserved:
                          properties:
                            cpu:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            ephemeralStorage:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            memory:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            pid:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                          type: object
                        maxParallelImagePulls:
                          format: int32
                          type: integer
                        maxPods:
                          format: int32
                          type: integer
                        memorySwap:
                          properties:
                            swapBehavior:
                              type: string
                          type: object
                        podPidsLimit:
                          format: int64
                          type: integer
                        preloadedImagesVerificationAllowlist:
                          items:
                            type: string
                          type: array
                        protectKernelDefaults:
                          type: boolean
                        registryBurst:
                          format: int32
                          type: integer
                        registryPullQPS:
                          format: int32
                          type: integer
                        seccompDefault:
                          type: boolean
                        serializeImagePulls:
                          type: boolean
                        singleProcessOOMKill:
                          type: boolean
                        streamingConnectionIdleTimeout:
                          type: string
                      type: object
                    kubeletDataVolumeName:
                      type: string
                    kubernetesVersion:
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      type: object
                    machineControllerManager:
                      properties:
                        autoPreserveFailedMachineMax:
                          format: int32
                          type: integer
                        disableHealthTimeout:
                          type: boolean
                        inPlaceUpdateTimeout:
                          type: string
                        machineCreationTimeout:
                          type: string
                        machineDrainTimeout:
                          type: string
                        machineHealthTimeout:
                          type: string
                        machinePreserveTimeout:
                          type: string
                        maxEvictRetries:
                          format: int32
                          type: integer
                        nodeConditions:
                          items:
                            type: string
                          type: array
                      type: object
                    machineImage:
                      properties:
                        name:
                          type: string
                        version:
                          type: string
                      required:
                      - name
                      - version
                      type: object
                    machineType:
                      type: string
                    maxSurge:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                    maxUnavailable:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                    maximum:
                      format: int32
                      type: integer
                    minimum:
                      format: int32
                      type: integer
                    name:
                      type: string
                    nodeAgentSecretName:
                      type: string
                    nodeTemplate:
                      properties:
                        capacity:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          type: object
                        virtualCapacity:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          type: object
                      required:
                      - capacity
                      type: object
                    priority:
                      format: int32
                      type: integer
                    providerConfig:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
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
                    updateStrategy:
                      type: string
                    userDataSecretRef:
                      properties:
                        key:
                          type: string
                        name:
                          default: ""
                          type: string
                        optional:
                          type: boolean
                      required:
                      - key
                      type: object
                      x-kubernetes-map-type: atomic
                    volume:
                      properties:
                        encrypted:
                          type: boolean
                        name:
                          type: string
                        size:
                          type: string
                        type:
                          type: string
                      required:
                      - size
                      type: object
                    zones:
                      items:
                        type: string
                      type: array
                  required:
                  - machineType
                  - maxSurge
                  - maxUnavailable
                  - maximum
                  - minimum
                  - name
                  - userDataSecretRef
                  type: object
                type: array
              providerConfig:
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
              sshPublicKey:
                format: byte
                type: string
              type:
                type: string
            required:
            - pools
            - region
            - secretRef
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
              inPlaceUpdates:
                properties:
                  workerPoolToHashMap:
                    additionalProperties:
                      type: string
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
              machineDeployments:
                items:
                  properties:
                    autoPreserveFailedMachineMax:
                      format: int32
                      type: integer
                    maximum:
                      format: int32
                      type: integer
                    minimum:
                      format: int32
                      type: integer
                    name:
                      type: string
                    priority:
                      format: int32
                      type: integer
                  required:
                  - maximum
                  - minimum
                  - name
                  type: object
                type: array
              machineDeploymentsLastUpdateTime:
                format: date-time
                type: string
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
