# promtool test rules alerts_test.yml
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - series: 'bankwatch_workload_open_regressions{workload="gpt2",kind="conflicts"}'
        values: 2x10 stale
    alert_rule_test:
      - {alertname: BankwatchOpenRegressions, eval_time: 4m, exp_alerts: []}
      - {alertname: BankwatchOpenRegressions, eval_time: 12m, exp_alerts: []}
      - alertname: BankwatchOpenRegressions
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, workload: gpt2, kind: conflicts}
            exp_annotations:
              summary: "gpt2 has 2 open conflicts regression(s)"
              description: "`bankwatch regressions` names the kernels and commits."

  - interval: 1m
    input_series:
      - {series: 'bankwatch_workload_lost_ratio{workload="costly"}', values: 0.12x70}
      - {series: 'bankwatch_workload_lost_seconds{workload="costly"}', values: 7200x70}
      - {series: 'bankwatch_workload_lost_ratio{workload="small"}', values: 0.9x70}
      - {series: 'bankwatch_workload_lost_seconds{workload="small"}', values: 5x70}
      - {series: 'bankwatch_workload_lost_ratio{workload="large"}', values: 0.004x70}
      - {series: 'bankwatch_workload_lost_seconds{workload="large"}', values: 90000x70}
    alert_rule_test:
      - {alertname: BankwatchCostlyWorkload, eval_time: 59m, exp_alerts: []}
      - alertname: BankwatchCostlyWorkload
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: info, workload: costly}
            exp_annotations:
              summary: "costly loses up to 12% of its GPU time to bank conflicts"
              description: "`bankwatch top` lists the kernels."

  - interval: 1m
    input_series:
      - {series: 'bankwatch_host_silent_gpus{host="n12"}', values: 8x15 stale}
    alert_rule_test:
      - {alertname: BankwatchHostSilent, eval_time: 9m, exp_alerts: []}
      - {alertname: BankwatchHostSilent, eval_time: 17m, exp_alerts: []}
      - alertname: BankwatchHostSilent
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, host: n12}
            exp_annotations:
              summary: "n12, with 8 GPU(s), has stopped reporting"
              description: "The host or its `bankwatch ship` is down, or cannot reach the daemon."

  - interval: 1m
    input_series:
      - {series: 'bankwatch_host_unmeasurable_gpus{host="n12"}', values: 2x70}
    alert_rule_test:
      - {alertname: BankwatchGpusUnmeasurable, eval_time: 59m, exp_alerts: []}
      - alertname: BankwatchGpusUnmeasurable
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: info, host: n12}
            exp_annotations:
              summary: "The counters of 2 GPU(s) on n12 cannot be read"
              description: "`bankwatch doctor` on that host gives the cause and the fix."

  - interval: 1m
    input_series:
      - {series: 'bankwatch_measured_ratio', values: 0.9x70 0.25x70}
    alert_rule_test:
      - {alertname: BankwatchLittleMeasured, eval_time: 120m, exp_alerts: []}
      - alertname: BankwatchLittleMeasured
        eval_time: 135m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: "Only 25% of GPU time is measured"
              description: Regressions in the rest go unseen. The runs' problems say why.

  - interval: 1m
    input_series:
      - {series: 'bankwatch_spool_dropped_batches', values: 9x5 0x40 7x60}
    alert_rule_test:
      - {alertname: BankwatchSpoolsDropping, eval_time: 40m, exp_alerts: []}
      - {alertname: BankwatchSpoolsDropping, eval_time: 90m, exp_alerts: []}
      - alertname: BankwatchSpoolsDropping
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Spools have dropped batches"
              description: "`dropped` in /api/v1/hosts says where."

  - interval: 1m
    input_series:
      - {series: 'up{job="bankwatch",instance="a:8632"}', values: 1 0x10 1x5}
      - {series: 'up{job="other",instance="b:80"}', values: 0x20}
    alert_rule_test:
      - {alertname: BankwatchDown, eval_time: 5m, exp_alerts: []}
      - {alertname: BankwatchDown, eval_time: 13m, exp_alerts: []}
      - alertname: BankwatchDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: bankwatch, instance: "a:8632"}
            exp_annotations:
              summary: "The daemon at a:8632 cannot be scraped"
              description: "Batches wait in the nodes' spools until those are full."

  - interval: 1m
    input_series:
      - {series: 'bankwatch_write_failures_total', values: 0x5 3x30}
    alert_rule_test:
      - {alertname: BankwatchWritesFailing, eval_time: 5m, exp_alerts: []}
      - {alertname: BankwatchWritesFailing, eval_time: 20m, exp_alerts: []}
      - alertname: BankwatchWritesFailing
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "The daemon cannot write to its database"
              description: "Its log has the cause. The disk may be full."

  - interval: 1m
    input_series:
      - {series: 'bankwatch_refused_batches_total{reason="denied"}', values: 0+4x30}
      - {series: 'bankwatch_refused_batches_total{reason="invalid"}', values: 0 1x30}
    alert_rule_test:
      - {alertname: BankwatchBatchesRefused, eval_time: 15m, exp_alerts: []}
      - alertname: BankwatchBatchesRefused
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, reason: denied}
            exp_annotations:
              summary: "The daemon keeps refusing batches as denied"
              description: "The shippers' logs have its replies."

  - interval: 1m
    input_series:
      - {series: 'bankwatch_rollup_lag_seconds', values: 90x12 2x5}
    alert_rule_test:
      - {alertname: BankwatchFallingBehind, eval_time: 9m, exp_alerts: []}
      - {alertname: BankwatchFallingBehind, eval_time: 15m, exp_alerts: []}
      - alertname: BankwatchFallingBehind
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The daemon's figures are 1m 30s behind"
              description: "It takes in more than its processors or its disk can sum up."

  - interval: 1m
    input_series:
      - {series: 'bankwatch_teams_file_broken', values: 1x7 0x5}
    alert_rule_test:
      - {alertname: BankwatchTeamsFileBroken, eval_time: 4m, exp_alerts: []}
      - {alertname: BankwatchTeamsFileBroken, eval_time: 10m, exp_alerts: []}
      - alertname: BankwatchTeamsFileBroken
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The daemon cannot use its teams file, and goes by an older one"
              description: "Its log names the mistake."

  - interval: 1m
    input_series:
      - {series: 'bankwatch_failing_receivers', values: 1x30}
      - {series: 'bankwatch_pending_alerts', values: 4x20 0x9}
    alert_rule_test:
      - {alertname: BankwatchAlertsUndelivered, eval_time: 14m, exp_alerts: []}
      - {alertname: BankwatchAlertsUndelivered, eval_time: 25m, exp_alerts: []}
      - alertname: BankwatchAlertsUndelivered
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "1 receiver(s) do not take the daemon's alerts"
              description: "`bankwatch alerts` has each one's error."

  - interval: 1m
    input_series:
      - {series: 'bankwatch_database_damaged', values: 0x4 1x20}
      - {series: 'bankwatch_database_room_low', values: 1x20}
    alert_rule_test:
      - {alertname: BankwatchDatabaseDamaged, eval_time: 4m, exp_alerts: []}
      - {alertname: BankwatchRoomLow, eval_time: 14m, exp_alerts: []}
      - alertname: BankwatchDatabaseDamaged
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "The daemon's database is damaged"
              description: "/healthz says what to do."
      - alertname: BankwatchRoomLow
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The daemon's database is running out of room"
              description: "/healthz says how much is left."

  - interval: 1m
    input_series:
      - {series: 'bankwatch_slow_gpu_slowdown_ratio{host="n1",gpu_uuid="GPU-5"}', values: 0.3x20 stale}
    alert_rule_test:
      - {alertname: BankwatchSlowGpu, eval_time: 14m, exp_alerts: []}
      - {alertname: BankwatchSlowGpu, eval_time: 22m, exp_alerts: []}
      - alertname: BankwatchSlowGpu
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, host: n1, gpu_uuid: GPU-5}
            exp_annotations:
              summary: "GPU-5 on n1 is the straggler in several runs, last by 30%"
              description: "Look at its clocks, temperature and power limit with `nvidia-smi -q`."
