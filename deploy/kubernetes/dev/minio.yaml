apiVersion: v1
kind: Namespace
metadata:
  name: skidway-dev
  labels:
    pod-security.kubernetes.io/enforce: restricted
    skidway.internal/client: "true"
---
apiVersion: v1
kind: Service
metadata:
  name: skidway-minio
spec:
  selector: {skidway.internal/instance: "skidway", app.kubernetes.io/component: minio}
  ports:
    - {name: s3, port: 9000}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: skidway-minio
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skidway-minio
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {skidway.internal/instance: "skidway", app.kubernetes.io/component: minio}
  template:
    metadata:
      labels: {skidway.internal/instance: "skidway", app.kubernetes.io/component: minio}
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
        - name: minio
          image: quay.io/minio/minio:RELEASE.2025-09-07T16-13-09Z
          command: [sh, -c]
          args:  # A folder on its drive is a bucket.
            - mkdir -p /drive/skidway && exec minio server --address 0.0.0.0:9000 -S /tmp /drive
          env:
            - name: MINIO_ROOT_USER
              valueFrom:
                secretKeyRef: {name: skidway-store, key: P_S3_ACCESS_KEY}
            - name: MINIO_ROOT_PASSWORD
              valueFrom:
                secretKeyRef: {name: skidway-store, key: P_S3_SECRET_KEY}
            - {name: MINIO_UPDATE, value: "off"}
            - {name: MINIO_BROWSER, value: "off"}
            - {name: MINIO_CALLHOME_ENABLE, value: "off"}
          ports:
            - {name: s3, containerPort: 9000}
          readinessProbe:
            httpGet: {path: /minio/health/cluster, port: s3}
            periodSeconds: 2
          resources:
            requests: {cpu: 100m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: drive, mountPath: /drive}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: drive, persistentVolumeClaim: {claimName: skidway-minio}}
        - {name: tmp, emptyDir: {}}
