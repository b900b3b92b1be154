# Sends every pod's logs to the stream "pods". It needs a Secret, as docs/kubernetes.md shows.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: skidway-pod-logs
resources:
  - daemonset.yaml
configMapGenerator:
  - name: fluent-bit
    files: [fluent-bit.yaml]
