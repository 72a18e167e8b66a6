# What `promtool test rules` checks of the chart's alerts. monitoring_scenarios.py renders rules.json.
rule_files: [rules.json]
evaluation_interval: 1m
tests:
  - name: the first failure raises an alert, which ends by itself
    interval: 1m
    input_series:
      - series: iskra_jobs_finished_total{job="iskra-operator", namespace="sales", phase="Failed", reason="DriverError"}
        values: 0x20 1x40
      - series: iskra_jobs_finished_total{job="iskra-operator", namespace="sales", phase="Complete", reason="DriverCompleted"}
        values: 0+1x60
    alert_rule_test:
      - {alertname: IskraJobFailed, eval_time: 20m, exp_alerts: []}
      - alertname: IskraJobFailed
        eval_time: 22m
        exp_alerts: &failed
          - exp_labels: {severity: warning, namespace: sales, reason: DriverError}
            exp_annotations:
              summary: An IskraJob in sales has failed (DriverError).
              description: "`iskra list -n sales` shows which, and `iskra status` why."
      - {alertname: IskraJobFailed, eval_time: 40m, exp_alerts: []}

  - name: so does a failure before the first scrape
    interval: 1m
    input_series:
      - series: iskra_jobs_finished_total{job="iskra-operator", namespace="sales", phase="Failed", reason="DriverError"}
        values: _x20 1x40
    alert_rule_test:
      - {alertname: IskraJobFailed, eval_time: 22m, exp_alerts: *failed}
      - {alertname: IskraJobFailed, eval_time: 40m, exp_alerts: []}

  - name: a job is stuck after an hour without progress
    interval: 1m
    input_series:
      - series: iskra_job_stalled_seconds{job="iskra-operator", namespace="sales", iskrajob="totals", phase="Running"}
        values: 0+60x70 stale
    alert_rule_test:
      - {alertname: IskraJobStuck, eval_time: 59m, exp_alerts: []}
      - alertname: IskraJobStuck
        eval_time: 62m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sales, iskrajob: totals, phase: Running}
            exp_annotations:
              summary: The IskraJob sales/totals makes no progress.
              description: "`iskra status -n sales totals` shows what it waits for."
      - {alertname: IskraJobStuck, eval_time: 72m, exp_alerts: []}

  - name: the operator is down once no replica has led for five minutes
    interval: 1m
    input_series:
      - series: iskra_operator_leader{job="iskra-operator", namespace="analytics", pod="first"}
        values: 1x10 stale
      - series: iskra_operator_leader{job="iskra-operator", namespace="analytics", pod="second"}
        values: 0x12 1x10 0x20
      - series: iskra_operator_leader{job="iskra-operator", namespace="elsewhere", pod="other"}
        values: 1x45
    alert_rule_test:
      - {alertname: IskraOperatorDown, eval_time: 12m, exp_alerts: []}
      - {alertname: IskraOperatorDown, eval_time: 20m, exp_alerts: []}
      - alertname: IskraOperatorDown
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of Iskra's operator is acting, so no job starts or is retried.
              description: "`kubectl logs -n analytics deployment/iskra-operator` shows its log."

  - name: a schedule that has missed its run alerts, and one that waits for a run does not
    interval: 1m
    input_series:
      - series: iskra_schedules{job="iskra-operator", namespace="sales", reason="Missed"}
        values: 1x10
      - series: iskra_schedules{job="iskra-operator", namespace="sales", reason="RunActive"}
        values: 1x10
    alert_rule_test:
      - alertname: IskraScheduleNotRunning
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sales, reason: Missed}
            exp_annotations:
              summary: An IskraCronJob in sales has not started its run (Missed).
              description: "`kubectl get icj -n sales -o wide` shows which, and why."
