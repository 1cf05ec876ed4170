# In place of `sampler`, where the GPU Operator has cdi.nriPluginEnabled. There is then no
# RuntimeClass nvidia, and a pod asks for the GPUs by an annotation that names its container.
# The operator must allow the namespace bankwatch-nodes: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components: [../sampler]
patches:
  - target: {labelSelector: app.kubernetes.io/name=bankwatch-sampler}
    patch: |
      - {op: remove, path: /spec/template/spec/runtimeClassName}
      - op: add
        path: /spec/template/metadata/annotations
        value: {nvidia.cdi.k8s.io/container.sample: management.nvidia.com/gpu=all}
