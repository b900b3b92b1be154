apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: skidwaytenants.skidway.internal
spec:
  group: skidway.internal
  scope: Namespaced
  names: {kind: SkidwayTenant, plural: skidwaytenants, singular: skidwaytenant}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.ingestors.replicas, statusReplicasPath: .status.ingestors}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Ingestors, type: integer, jsonPath: .status.ingestors}
        - {name: Queriers, type: integer, jsonPath: .status.queriers}
        - {name: Message, type: string, jsonPath: .status.message}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')
              message: a name has up to 40 letters, digits and dashes, and begins with a letter
          properties:
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
            spec:
              type: object
              required: [image, store]
              properties:
                image: {type: string, minLength: 1}
                store:
                  description: A bucket of its own. Its keys go in the Secret NAME-store.
                  type: object
                  required: [type, bucket]
                  properties:
                    type: {type: string, enum: [s3, blob, gcs]}
                    url: {type: string, maxLength: 2048}
                    bucket: {type: string, minLength: 1, maxLength: 255}
                    region: {type: string, maxLength: 255}
                    account: {type: string, maxLength: 255}
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: the store cannot change
                    - rule: self.type != 's3' || (has(self.url) && has(self.region))
                      message: s3 needs url and region
                    - rule: self.type != 'blob' || (has(self.url) && has(self.account))
                      message: blob needs url and account
                staging:
                  type: object
                  default: {}
                  properties:
                    diskless: {type: boolean, default: false}
                    size: {type: string, pattern: "^[1-9][0-9]*Gi$", maxLength: 10, default: 12Gi}
                    storageClassName: {type: string, maxLength: 253}
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: staging cannot change; delete the tenant and create it again
                ingestors:
                  type: object
                  default: {}
                  properties:
                    replicas: {type: integer, minimum: 1, default: 2}
                    maxReplicas:
                      description: Above replicas, the ingestors scale with their CPU use.
                      type: integer
                    resources: &resources
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                queriers:
                  type: object
                  default: {}
                  properties:
                    replicas: {type: integer, minimum: 1, default: 1}
                    resources: *resources
                settings:
                  description: P_* variables for every node. Secret ones go in NAME-credentials.
                  type: object
                  default: {}
                  additionalProperties: {type: string}
