apiVersion: v1
kind: Namespace
metadata:
  name: skidway-operator
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: skidway-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: skidway-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: skidway-operator}
subjects:
  - {kind: ServiceAccount, name: skidway-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: skidway-operator
rules:
  # It reads no Secret, and deletes nothing.
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - apiGroups: [skidway.internal]
    resources: [skidwaytenants, skidwaytenants/status]
    verbs: [get, list, watch, patch]
  - {apiGroups: [""], resources: [configmaps, services, serviceaccounts], verbs: [get, create, patch]}
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get, create, patch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, create, patch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, create, patch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, create, patch]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skidway-operator
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: operator}
  template:
    metadata:
      labels: {app.kubernetes.io/component: operator}
    spec:
      serviceAccountName: skidway-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: skidway:0.1.0
          args: [operator, --liveness, "http://0.0.0.0:8080/"]
          env:
            - {name: USER, value: skidway}  # kopf asks, and the image has no name for this id.
          livenessProbe:
            httpGet: {path: /, port: 8080}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
