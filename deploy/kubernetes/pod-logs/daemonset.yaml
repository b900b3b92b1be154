apiVersion: v1
kind: Namespace
metadata:
  name: skidway-pod-logs
  labels:
    pod-security.kubernetes.io/enforce: privileged  # It reads the node's files, which root owns.
    skidway.internal/client: "true"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fluent-bit
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: skidway-pod-logs
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: skidway-pod-logs}
subjects:
  - {kind: ServiceAccount, name: fluent-bit}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: skidway-pod-logs
rules:
  - {apiGroups: [""], resources: [pods, namespaces], verbs: [get, list, watch]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: fluent-bit
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: fluent-bit}
  template:
    metadata:
      labels: {app.kubernetes.io/name: fluent-bit}
    spec:
      serviceAccountName: fluent-bit
      tolerations:
        - operator: Exists
      containers:
        - name: fluent-bit
          image: cr.fluentbit.io/fluent/fluent-bit:4.0
          args: [--config, /config/fluent-bit.yaml]
          envFrom:
            - secretRef: {name: skidway}
          livenessProbe:
            httpGet: {path: /, port: 2020}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: logs, mountPath: /var/log, readOnly: true}
            - {name: state, mountPath: /state}
      volumes:
        - {name: config, configMap: {name: fluent-bit}}
        - {name: logs, hostPath: {path: /var/log}}
        - {name: state, hostPath: {path: /var/lib/skidway-pod-logs, type: DirectoryOrCreate}}
