groups:
  - name: bankwatch-workloads
    rules:
      # Leave this one out if the daemon sends its own alerts, with --alertmanager.
      - alert: BankwatchOpenRegressions
        expr: bankwatch_workload_open_regressions > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.workload }} has {{ $value }} open {{ $labels.kind }} regression(s)"
          description: "`bankwatch regressions` names the kernels and commits."

      - alert: BankwatchCostlyWorkload
        expr: bankwatch_workload_lost_ratio > 0.05 and bankwatch_workload_lost_seconds > 3600
        for: 1h
        labels: {severity: info}
        annotations:
          summary: >-
            {{ $labels.workload }} loses up to {{ $value | humanizePercentage }} of its GPU time to
            bank conflicts
          description: "`bankwatch top` lists the kernels."

      - alert: BankwatchLittleMeasured
        expr: bankwatch_measured_ratio < 0.8
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of GPU time is measured"
          description: Regressions in the rest go unseen. The runs' problems say why.

  - name: bankwatch-nodes
    rules:
      - alert: BankwatchHostSilent
        expr: bankwatch_host_silent_gpus
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }}, with {{ $value }} GPU(s), has stopped reporting"
          description: "The host or its `bankwatch ship` is down, or cannot reach the daemon."

      - alert: BankwatchGpusUnmeasurable
        expr: bankwatch_host_unmeasurable_gpus > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The counters of {{ $value }} GPU(s) on {{ $labels.host }} cannot be read"
          description: "`bankwatch doctor` on that host gives the cause and the fix."

      - alert: BankwatchSlowGpu
        expr: bankwatch_slow_gpu_slowdown_ratio
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.gpu_uuid }} on {{ $labels.host }} is the straggler in several runs, last by
            {{ $value | humanizePercentage }}
          description: "Look at its clocks, temperature and power limit with `nvidia-smi -q`."

      - alert: BankwatchSpoolsDropping
        expr: delta(bankwatch_spool_dropped_batches[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Spools have dropped batches
          description: "`dropped` in /api/v1/hosts says where."

  - name: bankwatch-daemon
    rules:
      - alert: BankwatchDown
        expr: up{job="bankwatch"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The daemon at {{ $labels.instance }} cannot be scraped"
          description: Batches wait in the nodes' spools until those are full.

      - alert: BankwatchWritesFailing
        expr: increase(bankwatch_write_failures_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The daemon cannot write to its database
          description: Its log has the cause. The disk may be full.

      - alert: BankwatchDatabaseDamaged
        expr: bankwatch_database_damaged > 0
        labels: {severity: critical}
        annotations:
          summary: The daemon's database is damaged
          description: /healthz says what to do.

      - alert: BankwatchRoomLow
        expr: bankwatch_database_room_low > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The daemon's database is running out of room
          description: /healthz says how much is left.

      - alert: BankwatchBatchesRefused
        expr: increase(bankwatch_refused_batches_total[10m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "The daemon keeps refusing batches as {{ $labels.reason }}"
          description: The shippers' logs have its replies.

      - alert: BankwatchFallingBehind
        expr: bankwatch_rollup_lag_seconds > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The daemon's figures are {{ $value | humanizeDuration }} behind"
          description: It takes in more than its processors or its disk can sum up.

      - alert: BankwatchTeamsFileBroken
        expr: bankwatch_teams_file_broken > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The daemon cannot use its teams file, and goes by an older one"
          description: "Its log names the mistake."

      - alert: BankwatchAlertsUndelivered
        expr: bankwatch_failing_receivers > 0 and bankwatch_pending_alerts > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} receiver(s) do not take the daemon's alerts"
          description: "`bankwatch alerts` has each one's error."
