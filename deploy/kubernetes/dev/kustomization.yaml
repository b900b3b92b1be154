# Everything in one namespace, with MinIO as the bucket. Its passwords are public: for a laptop only.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: skidway-dev
resources:
  - ../base
  - minio.yaml
configMapGenerator:
  - name: skidway-settings
    literals:
      - STORE=s3-store
      - P_S3_URL=http://skidway-minio:9000
      - P_S3_REGION=us-east-1
      - P_S3_BUCKET=skidway
secretGenerator:
  - name: skidway-credentials
    literals: [P_USERNAME=admin, P_PASSWORD=development, REDIS_PASSWORD=development]
  - name: skidway-store
    literals: [P_S3_ACCESS_KEY=skidway, P_S3_SECRET_KEY=development]
patches:
  - target: {name: skidway-(ingestor|query), kind: StatefulSet|Deployment}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources/requests
        value: {cpu: 250m, memory: 512Mi}
  - target: {kind: StatefulSet}  # MinIO goes with the namespace, so do not wait long for it.
    patch: |
      - {op: replace, path: /spec/template/spec/terminationGracePeriodSeconds, value: 120}
