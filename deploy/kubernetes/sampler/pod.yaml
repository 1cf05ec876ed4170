apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: any
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostPID: true # the driver names a GPU's processes by the host's ids
      runtimeClassName: nvidia
      nodeSelector:
        nvidia.com/gpu.present: "true"
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      # Root, because the kubelet makes the spool root's, and only root keeps an added capability.
      securityContext:
        runAsUser: 0
        runAsGroup: 0
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: sample
          image: bankwatch
          # Gives up every capability but PERFMON before the sampler starts.
          # Before driver 565, add ",+sys_admin" to the bounding set.
          command: [setpriv, "--bounding-set=-all,+perfmon", --inh-caps=-all, --no-new-privs, bankwatch]
          args: [sample]
          env:
            # Every GPU, without taking one from the scheduler.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility"}
          resources:
            requests: {cpu: 50m, memory: 400Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                - PERFMON # to read the counters
                - SYS_ADMIN # or a hardened container toolkit ignores NVIDIA_VISIBLE_DEVICES
                - SETPCAP # for setpriv
          volumeMounts:
            - {name: spool, mountPath: /var/spool/bankwatch}
      volumes:
        - name: spool
          hostPath: {path: /var/spool/bankwatch, type: DirectoryOrCreate}
