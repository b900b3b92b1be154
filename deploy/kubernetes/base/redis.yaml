apiVersion: v1
kind: Service
metadata:
  name: skidway-redis
spec:
  selector: {skidway.internal/instance: "skidway", app.kubernetes.io/component: redis}
  ports:
    - {name: redis, port: 6379}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skidway-redis
spec:
  strategy: {type: Recreate}  # Two at once would each hold half of the idempotency keys.
  selector:
    matchLabels: {skidway.internal/instance: "skidway", app.kubernetes.io/component: redis}
  template:
    metadata:
      labels: {skidway.internal/instance: "skidway", app.kubernetes.io/component: redis}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:8.2-alpine
          command: [redis-server, --bind, 0.0.0.0, --save, "", --requirepass, $(REDIS_PASSWORD)]
          args: [--maxmemory, 768mb]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: skidway-credentials, key: REDIS_PASSWORD}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 2
          livenessProbe:
            tcpSocket: {port: redis}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
