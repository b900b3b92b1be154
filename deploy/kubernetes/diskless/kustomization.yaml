# Ingestors without volumes. A 200 waits for the bucket, so a pod holds nothing worth keeping.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - target: {kind: StatefulSet}
    path: ingestor.yaml
