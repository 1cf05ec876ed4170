apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [daemon, nodes]
# Leave this out where the driver lets every user read the counters. With the GPU Operator's NRI
# plugin, use sampler-nri instead. Add postgresql for two daemons on a database of yours.
components: [sampler]
images:
  - name: bankwatch
    newName: bankwatch # where you pushed the image
    newTag: latest
