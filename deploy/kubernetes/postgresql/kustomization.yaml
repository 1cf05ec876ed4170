# Two daemons on a PostgreSQL database of yours, in place of one on a volume. The Secret
# bankwatch-postgresql names the database: see docs/postgresql.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [disruptions.yaml]
patches:
  - target: {kind: StatefulSet, name: bankwatch}
    patch: |
      - {op: replace, path: /spec/replicas, value: 2}
      - {op: add, path: /spec/podManagementPolicy, value: Parallel}
      - {op: remove, path: /spec/volumeClaimTemplates}
      - {op: test, path: /spec/template/spec/containers/0/volumeMounts/0/name, value: data}
      - {op: remove, path: /spec/template/spec/containers/0/volumeMounts/0}
      - op: test
        path: /spec/template/spec/containers/0/args/1
        value: --db=/var/lib/bankwatch/bankwatch.db
      - {op: remove, path: /spec/template/spec/containers/0/args/1}
      - op: add
        path: /spec/template/spec/containers/0/env
        value:
          - name: BANKWATCH_DB
            valueFrom: {secretKeyRef: {name: bankwatch-postgresql, key: uri}}
          - name: PGPASSWORD
            valueFrom: {secretKeyRef: {name: bankwatch-postgresql, key: password, optional: true}}
      # A daemon that is cut off from the database leaves the Service to the other.
      - op: replace
        path: /spec/template/spec/containers/0/readinessProbe
        value: {httpGet: {path: /healthz, port: http}, periodSeconds: 3, timeoutSeconds: 5}
      - op: add
        path: /spec/template/spec/topologySpreadConstraints
        value:
          - maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: DoNotSchedule
            labelSelector: {matchLabels: {app.kubernetes.io/name: bankwatch}}
