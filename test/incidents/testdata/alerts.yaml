# For promtool test rules. Each incident must raise its own alert and no other, with its job and namespace.
rule_files: [dns.yaml, secretsync.yaml, tuned.yaml]
evaluation_interval: 15s
tests:
  - name: all is well, through a failover and beside a standby's full queue
    interval: 15s
    input_series:
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="a"}', values: '1x10 0x240'}
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="b"}', values: '0x11 1x240'}
      - {series: 'workqueue_depth{job="trellis-dns", namespace="system", pod="a"}', values: '500x240'}
    promql_expr_test:
      - eval_time: 3m
        expr: &firing 'count by (alertname, job, namespace) (ALERTS{alertstate="firing", job="trellis-dns"})'
        exp_samples: []
      - eval_time: 45m
        expr: *firing
        exp_samples: []
  - name: no replica leads
    interval: 15s
    input_series:
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="a"}', values: '1 0x10'}
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisNoLeader", job="trellis-dns", namespace="system"}', value: 1}]
  - name: no replica is left
    interval: 15s
    input_series:
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="a"}', values: '1 stale'}
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisNoLeader", job="trellis-dns", namespace="system"}', value: 1}]
  - name: a DNS server is down
    interval: 15s
    input_series:
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="a"}', values: '1x240'}
      - {series: 'trellis_backend_up{job="trellis-dns", namespace="system", type="rfc2136", backend="ns:53"}', values: '1 0x10'}
    promql_expr_test:
      - eval_time: 15s
        expr: *firing
        exp_samples: []
      - eval_time: 30s
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisBackendDown", job="trellis-dns", namespace="system"}', value: 1}]
  - name: a cluster is dead
    interval: 15s
    input_series:
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="a"}', values: '1x240'}
      - {series: 'trellis_backend_up{job="trellis-dns", namespace="system", type="kubernetes", backend="edge"}', values: '0x10'}
      - {series: 'trellis_health_conditions{job="trellis-dns", namespace="system", condition="APIServerAvailable", status="False"}', values: '0 1x10'}
    promql_expr_test:
      - eval_time: 30s
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisObjectsUnhealthy", job="trellis-dns", namespace="system"}', value: 1}]
  - name: a terminal error
    interval: 15s
    input_series:
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="a"}', values: '1x240'}
      - {series: 'trellis_objects_failing{job="trellis-dns", namespace="system", code="none", retry="false"}', values: '0 1x240'}
    promql_expr_test:
      - eval_time: 30s
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisTerminalErrors", job="trellis-dns", namespace="system"}', value: 1}]
      - eval_time: 20m
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisTerminalErrors", job="trellis-dns", namespace="system"}', value: 1}]
  - name: an error that is tried again
    interval: 15s
    input_series:
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="a"}', values: '1x240'}
      - {series: 'trellis_objects_failing{job="trellis-dns", namespace="system", code="none", retry="true"}', values: '1x240'}
      - {series: 'trellis_oldest_operation_age_seconds{job="trellis-dns", namespace="system", state="error"}', values: '0+15x240'}
    promql_expr_test:
      - eval_time: 14m
        expr: *firing
        exp_samples: []
      - eval_time: 20m
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisObjectsFailing", job="trellis-dns", namespace="system"}', value: 1}]
  - name: an endless poll
    interval: 15s
    input_series:
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="a"}', values: '1x240'}
      - {series: 'trellis_oldest_operation_age_seconds{job="trellis-dns", namespace="system", state="polling"}', values: '0+15x240'}
    promql_expr_test:
      - eval_time: 14m
        expr: *firing
        exp_samples: []
      - eval_time: 16m
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisOperationStuck", job="trellis-dns", namespace="system"}', value: 1}]
  - name: a hung call
    interval: 15s
    input_series:
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="a"}', values: '1x240'}
      - {series: 'trellis_oldest_call_age_seconds{job="trellis-dns", namespace="system"}', values: '0+15x240'}
      - {series: 'trellis_oldest_operation_age_seconds{job="trellis-dns", namespace="system", state="processing"}', values: '0+15x240'}
      - {series: 'trellis_overdue_calls{job="trellis-dns", namespace="system"}', values: '0x12 1x240'}
    promql_expr_test:
      - eval_time: 90s
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisCallHung", job="trellis-dns", namespace="system"}', value: 1}]
      - eval_time: 20m
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisCallHung", job="trellis-dns", namespace="system"}', value: 1}, {labels: '{alertname="TrellisCallIgnoresDeadline", job="trellis-dns", namespace="system"}', value: 1}]
  - name: a stuck deletion
    interval: 15s
    input_series:
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="a"}', values: '1x240'}
      - {series: 'trellis_oldest_deletion_age_seconds{job="trellis-dns", namespace="system"}', values: '0+15x240'}
    promql_expr_test:
      - eval_time: 16m
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisDeletionStuck", job="trellis-dns", namespace="system"}', value: 1}]
  - name: refused requests
    interval: 15s
    input_series:
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="a"}', values: '1x240'}
      - {series: 'rest_client_requests_total{job="trellis-dns", namespace="system", code="403"}', values: '0+15x240'}
    promql_expr_test:
      - eval_time: 40m
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisAPIRequestsFailing", job="trellis-dns", namespace="system"}', value: 1}]
  - name: a backlog
    interval: 15s
    input_series:
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="a"}', values: '1x240'}
      - {series: 'workqueue_depth{job="trellis-dns", namespace="system", pod="a"}', values: '500x240'}
    promql_expr_test:
      - eval_time: 31m
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisQueueBacklog", job="trellis-dns", namespace="system"}', value: 1}]
  - name: most calls fail
    interval: 15s
    input_series:
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="a"}', values: '1x240'}
      - {series: 'trellis_operations_total{job="trellis-dns", namespace="system", result="error"}', values: '0+3x240'}
      - {series: 'trellis_operations_total{job="trellis-dns", namespace="system", result="succeeded"}', values: '0+1x240'}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisOperationsFailing", job="trellis-dns", namespace="system"}', value: 1}]
  - name: slow calls
    interval: 15s
    input_series:
      - {series: 'leader_election_master_status{job="trellis-dns", namespace="system", pod="a"}', values: '1x240'}
      - {series: 'trellis_operation_duration_seconds_bucket{job="trellis-dns", namespace="system", le="81.92"}', values: '0x240'}
      - {series: 'trellis_operation_duration_seconds_bucket{job="trellis-dns", namespace="system", le="327.68"}', values: '0+1x240'}
      - {series: 'trellis_operation_duration_seconds_bucket{job="trellis-dns", namespace="system", le="+Inf"}', values: '0+1x240'}
    promql_expr_test:
      - eval_time: 35m
        expr: *firing
        exp_samples: [{labels: '{alertname="TrellisOperationsSlow", job="trellis-dns", namespace="system"}', value: 1}]
  - name: a seed without its Secrets
    interval: 15s
    input_series:
      - {series: 'trellis_secretsync_seed_up{job="trellis-secretsync", namespace="system"}', values: '0x240'}
    promql_expr_test:
      - eval_time: 16m
        expr: count by (job, namespace) (ALERTS{alertstate="firing", alertname="TrellisSecretsNotSynced"})
        exp_samples: [{labels: '{job="trellis-secretsync", namespace="system"}', value: 1}]
  - name: tuned values
    interval: 15s
    input_series:
      - {series: 'trellis_oldest_call_age_seconds{job="tuned", namespace="system"}', values: '2 3x10'}
    promql_expr_test:
      - {eval_time: 2m, expr: 'ALERTS{job="tuned", alertname="TrellisNoLeader"}', exp_samples: []}
    alert_rule_test:
      - {eval_time: 0s, alertname: TrellisCallHung, exp_alerts: []}
      - eval_time: 15s
        alertname: TrellisCallHung
        exp_alerts:
          - exp_labels: {job: tuned, namespace: system, severity: page, team: dns}
            exp_annotations:
              summary: "A call for DNSRecord objects does not return; run: trellis status -A --failing"
              runbook_url: https://wiki.example.test/trellis#trelliscallhung
