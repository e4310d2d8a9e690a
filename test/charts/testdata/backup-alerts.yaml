# For "promtool test rules". Time begins at 0.
evaluation_interval: 1m
tests:
  - name: a job that succeeds every hour for two hours, then fails, and succeeds in the eighth
    interval: 1m
    input_series:
      - series: kube_cronjob_status_last_successful_time{namespace="ops", cronjob="trellis-backup"}
        values: 0+0x59 3600+0x59 7200+0x359 28800+0x60
    promql_expr_test:
      - {expr: ALERTS, eval_time: 4h55m, exp_samples: []}
      - expr: count by (alertname, alertstate) (ALERTS)
        eval_time: 5h10m
        exp_samples: [{labels: '{alertname="TrellisBackupTooOld", alertstate="firing"}', value: 1}]
      - {expr: ALERTS, eval_time: 8h10m, exp_samples: []}
  - name: a job that never succeeds, beside another that does
    interval: 1m
    input_series:
      - series: kube_cronjob_status_last_successful_time{namespace="other", cronjob="trellis-backup"}
        values: 0+60x240
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 2h55m, exp_samples: []}
      - expr: count by (alertname, alertstate) (ALERTS)
        eval_time: 3h5m
        exp_samples: [{labels: '{alertname="TrellisBackupNeverSucceeded", alertstate="firing"}', value: 1}]
