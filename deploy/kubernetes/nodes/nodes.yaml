apiVersion: v1
kind: Namespace
metadata:
  name: bankwatch-nodes
  labels:
    pod-security.kubernetes.io/enforce: privileged # for hostPath and the sampler
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: bankwatch-node
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: bankwatch-node
  template:
    metadata:
      labels:
        app.kubernetes.io/name: bankwatch-node
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        nvidia.com/gpu.present: "true"
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      # Root, because the kubelet makes the spool root's.
      securityContext:
        runAsUser: 0
        runAsGroup: 0
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: open-spool
          image: bankwatch
          command: [chmod, "1733", /var/spool/bankwatch]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: spool, mountPath: /var/spool/bankwatch}
      containers:
        - name: ship
          image: bankwatch
          args:
            - ship
            - --dedicated
            - --server=http://bankwatch.bankwatch.svc:8632
            - --token-file=/etc/bankwatch/token
          env:
            - name: BANKWATCH_HOST
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: spool, mountPath: /var/spool/bankwatch}
            - {name: token, mountPath: /etc/bankwatch, readOnly: true}
      volumes:
        - name: spool
          hostPath: {path: /var/spool/bankwatch, type: DirectoryOrCreate}
        - name: token
          secret: {secretName: bankwatch-ingest}
