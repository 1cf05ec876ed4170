apiVersion: batch/v1
kind: Job
metadata:
  name: gpu-pod
  labels:
    bankwatch: inject
  annotations:
    config.kubernetes.io/local-config: "true" # this Job only holds the template, and is not applied
spec:
  template:
    spec:
      containers:
        - name: worker
          image: your-ray-image
          env:
            - {name: BANKWATCH_COMMIT, value: 9fceb02}
          resources:
            limits: {nvidia.com/gpu: 1}
