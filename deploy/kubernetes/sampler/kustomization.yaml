# The sampler has a pod of its own, so that the shipper runs on while the sampler cannot.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [daemonsets.yaml]
patches:
  - target: {labelSelector: app.kubernetes.io/name=bankwatch-sampler}
    path: pod.yaml
