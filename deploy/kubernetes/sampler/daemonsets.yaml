# Where the sampler runs; pod.yaml says what runs. It keeps the GPUs open, so it must leave a node
# while the GPU Operator replaces the driver or changes MIG there. The operator announces that by
# changing the node's labels. No node matches both of these DaemonSets.

# GPU Operator 26.7 and later have a label for such pods, and wait until they are gone. They wait
# only for pods that name it in nodeSelector, so an affinity will not do.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: bankwatch-sampler
  namespace: bankwatch-nodes
  labels: {app.kubernetes.io/name: bankwatch-sampler}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: bankwatch-sampler, bankwatch/client-label: present}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bankwatch-sampler, bankwatch/client-label: present}
    spec:
      nodeSelector:
        nvidia.com/gpu.deploy.client: "true"
---
# On GPU nodes without that label, the sampler leaves when the operator pauses its own pods. Two
# of their labels are watched, because one that a site has set to "false" stays so.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: bankwatch-sampler-no-client-label
  namespace: bankwatch-nodes
  labels: {app.kubernetes.io/name: bankwatch-sampler}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: bankwatch-sampler, bankwatch/client-label: absent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bankwatch-sampler, bankwatch/client-label: absent}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: nvidia.com/gpu.deploy.client, operator: DoesNotExist}
                  - key: nvidia.com/gpu.deploy.device-plugin
                    operator: NotIn
                    values: [paused-for-driver-upgrade, paused-for-mig-change]
                  - key: nvidia.com/gpu.deploy.gpu-feature-discovery
                    operator: NotIn
                    values: [paused-for-driver-upgrade, paused-for-mig-change]
