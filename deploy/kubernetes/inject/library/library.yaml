apiVersion: batch/v1
kind: Job # stands for any kind with a pod template
metadata:
  name: any
spec:
  template:
    spec:
      initContainers:
        - name: bankwatch-library
          image: bankwatch
          command: [cp, -R, /usr/lib/bankwatch/libbankwatch.so, /bankwatch/]
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {cpu: "1", memory: 128Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 8632
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: bankwatch-library, mountPath: /bankwatch}
      containers:
        - name: bankwatch-injected
          env:
            - {name: CUDA_INJECTION64_PATH, value: /bankwatch/libbankwatch.so}
            - name: BANKWATCH_HOST
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            # These say which job the pod belongs to. Each is empty in pods of other controllers.
            - name: BANKWATCH_JOBSET_NAME
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['jobset.sigs.k8s.io/jobset-name']"}}
            - name: BANKWATCH_JOBSET_UID
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['jobset.sigs.k8s.io/jobset-uid']"}}
            - name: BANKWATCH_JOBSET_RESTARTS
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['jobset.sigs.k8s.io/restart-attempt']"}}
            - name: BANKWATCH_LWS_NAME
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['leaderworkerset.sigs.k8s.io/name']"}}
            - name: BANKWATCH_LWS_REVISION
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['leaderworkerset.sigs.k8s.io/template-revision-hash']"}}
            - name: BANKWATCH_VOLCANO_JOB
              valueFrom: {fieldRef: {fieldPath: "metadata.annotations['volcano.sh/job-name']"}}
            - name: BANKWATCH_VOLCANO_GROUP
              valueFrom: {fieldRef: {fieldPath: "metadata.annotations['scheduling.k8s.io/group-name']"}}
            - name: BANKWATCH_VOLCANO_RESTARTS
              valueFrom: {fieldRef: {fieldPath: "metadata.annotations['volcano.sh/job-version']"}}
          volumeMounts:
            - {name: bankwatch-library, mountPath: /bankwatch, readOnly: true}
            - {name: bankwatch-spool, mountPath: /var/spool/bankwatch}
      volumes:
        - name: bankwatch-library
          emptyDir: {}
