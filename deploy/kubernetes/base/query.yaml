apiVersion: v1
kind: Service
metadata:
  name: skidway-query
spec:
  selector: {skidway.internal/instance: "skidway", app.kubernetes.io/component: query}
  ports:
    - {name: http, port: 8000}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skidway-query
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {skidway.internal/instance: "skidway", app.kubernetes.io/component: query}
  template:
    metadata:
      labels: {skidway.internal/instance: "skidway", app.kubernetes.io/component: query}
    spec:
      serviceAccountName: skidway-node
      terminationGracePeriodSeconds: 40
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: query
          image: skidway:0.1.0
          args: [$(STORE)]
          envFrom:
            - secretRef: {name: skidway-store, optional: true}
            - secretRef: {name: skidway-credentials}
            - configMapRef: {name: skidway-settings}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: P_MODE, value: query}
            - {name: P_ADDR, value: "0.0.0.0:8000"}
            - {name: P_QUERIER_ENDPOINT, value: "$(POD_IP):8000"}
            - {name: P_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@skidway-redis:6379"}
            - {name: P_STAGING_DIR, value: /cache}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /api/v1/liveness, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /api/v1/liveness, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /api/v1/readiness, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}  # Until the Service has dropped this pod.
          resources:
            requests: {cpu: "2", memory: 6Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
