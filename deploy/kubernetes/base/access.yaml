# The nodes need nothing from Kubernetes. Annotate this account to give them a cloud identity.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: skidway-node
automountServiceAccountToken: false
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: skidway-inside
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/instance: "skidway"}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/instance: "skidway"}
---
# Shippers and people, from namespaces that carry this label.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: skidway-clients
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/instance: "skidway"}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {skidway.internal/client: "true"}
      ports:
        - port: 8000
