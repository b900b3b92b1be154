# Ingestors with staging volumes, a query node and Redis. docs/kubernetes.md says what to add.
# The operator builds each tenant from these same files, with its name in place of "skidway".
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - access.yaml
  - redis.yaml
  - ingestor.yaml
  - query.yaml
