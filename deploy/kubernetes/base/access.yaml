# The nodes need nothing from Kubernetes. Annotate this account to give them a cloud identity.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: skidway-node
automountServiceAccountToken: false
---
# Not app.kubernetes.io/instance: a Helm release of the same name has that too, and would be shut in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: skidway-inside
spec:
  podSelector:
    matchLabels: {skidway.internal/instance: "skidway"}
  ingress:
    - from:
        - podSelector:
            matchLabels: {skidway.internal/instance: "skidway"}
---
# Shippers and people, from namespaces that carry this label.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: skidway-clients
spec:
  podSelector:
    matchLabels: {skidway.internal/instance: "skidway"}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {skidway.internal/client: "true"}
      ports:
        - port: 8000
