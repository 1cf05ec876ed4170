apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: bankwatch
  namespace: bankwatch
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: bankwatch
