apiVersion: v1
kind: Namespace
metadata:
  name: bankwatch
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: Service
metadata:
  name: bankwatch
spec:
  selector:
    app.kubernetes.io/name: bankwatch
  ports:
    - {name: http, port: 8632, targetPort: http}
---
# One pod only, and never two at once: the database is one file. ../postgresql has two.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: bankwatch
spec:
  serviceName: bankwatch
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: bankwatch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: bankwatch
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 8632
        runAsGroup: 8632
        fsGroup: 8632
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: bankwatch
          args:
            - serve
            - --db=/var/lib/bankwatch/bankwatch.db
            - --listen=0.0.0.0:8632
            - --ingest-token-file=/etc/bankwatch/ingest
            - --read-token-file=/etc/bankwatch/read
            - --admin-token-file=/etc/bankwatch/admin
          ports:
            - {name: http, containerPort: 8632}
          # An upgrade of the database may take minutes.
          startupProbe:
            httpGet: {path: /, port: http}
            periodSeconds: 5
            failureThreshold: 360
          # Not /healthz: with a full or damaged disk, the only daemon is still needed.
          readinessProbe:
            httpGet: {path: /, port: http}
            timeoutSeconds: 15
          # A restart cures neither overload nor a bad disk.
          livenessProbe:
            tcpSocket: {port: http}
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/bankwatch}
            - {name: tokens, mountPath: /etc/bankwatch, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tokens
          secret: {secretName: bankwatch-tokens}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
