# The components cannot reach the pod templates inside a RayJob, JobSet, LeaderWorkerSet or Volcano
# Job. So they inject the one in pod.yaml, which is then copied into place.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rayjob.yaml, pod.yaml]
components: [../inject/sidecar] # or ../inject/node-spool
replacements:
  - source: {kind: Job, name: gpu-pod, fieldPath: spec.template}
    targets:
      - select: {name: train}
        fieldPaths: ["spec.rayClusterSpec.workerGroupSpecs.[groupName=gpu].template"]
        options: {create: true}
images:
  - name: bankwatch
    newName: bankwatch # where you pushed the image
    newTag: latest
