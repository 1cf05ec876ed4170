apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: train
spec:
  entrypoint: python train.py
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - {name: head, image: your-ray-image}
    workerGroupSpecs:
      - groupName: gpu # its template is in pod.yaml
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
