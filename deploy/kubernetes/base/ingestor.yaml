apiVersion: v1
kind: Service
metadata:
  name: skidway-ingestor
spec:
  selector: {skidway.internal/instance: "skidway", app.kubernetes.io/component: ingestor}
  ports:
    - {name: http, port: 8000}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: skidway-ingestor
spec:
  serviceName: skidway-ingestor
  podManagementPolicy: Parallel
  # A volume may hold acknowledged rows, so only a person deletes one.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels: {skidway.internal/instance: "skidway", app.kubernetes.io/component: ingestor}
  template:
    metadata:
      labels: {skidway.internal/instance: "skidway", app.kubernetes.io/component: ingestor}
    spec:
      serviceAccountName: skidway-node
      # A stop takes seconds. The hour is for `drain` to wait out an outage of the bucket.
      terminationGracePeriodSeconds: 3600
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {skidway.internal/instance: "skidway", app.kubernetes.io/component: ingestor}
      containers:
        - name: ingestor
          image: skidway:0.1.0
          args: [$(STORE)]
          envFrom:
            - secretRef: {name: skidway-store, optional: true}
            - secretRef: {name: skidway-credentials}
            - configMapRef: {name: skidway-settings}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: P_MODE, value: ingest}
            - {name: P_ADDR, value: "0.0.0.0:8000"}
            - {name: P_INGESTOR_ENDPOINT, value: "$(POD_IP):8000"}
            - {name: P_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@skidway-redis:6379"}
            - {name: P_STAGING_DIR, value: /staging}
            - {name: P_URL, value: "$(POD_IP):8000"}  # For the preStop hook.
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /api/v1/liveness, port: http}
            periodSeconds: 2
            failureThreshold: 300
            terminationGracePeriodSeconds: 30
          livenessProbe:
            httpGet: {path: /api/v1/liveness, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
            # Or a hung process would get the pod's hour. A restarted container keeps its volume.
            terminationGracePeriodSeconds: 30
          # Not /readiness: while the bucket is down, an ingestor still takes events.
          readinessProbe:
            httpGet: {path: /api/v1/liveness, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec: {command: [skidway, cluster, drain]}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: staging, mountPath: /staging}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: staging}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 12Gi}  # P_STAGING_MAX_SIZE, and room to spare
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: skidway-ingestor
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: skidway-ingestor}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: skidway-ingestor
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {skidway.internal/instance: "skidway", app.kubernetes.io/component: ingestor}
