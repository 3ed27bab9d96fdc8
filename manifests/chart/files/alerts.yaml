groups:
- name: davit
  rules:
  - alert: DavitHasNoLeader
    expr: absent(leader_election_master_status{job="davit-metrics"} == 1)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica of Davit is known to lead. Guests run on, but none starts or stops.
  - alert: DavitReplicaDown
    expr: up{job="davit-metrics"} == 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The Davit replica {{ $labels.instance }} cannot be scraped.
  - alert: DavitReconcileErrors
    expr: sum by (controller) (rate(controller_runtime_reconcile_errors_total{job="davit-metrics"}[5m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Davit keeps failing to reconcile {{ $labels.controller }} objects. Its log says why.
  - alert: DavitQueueBacklog
    expr: workqueue_depth{job="davit-metrics"} > 100
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Davit is not keeping up with {{ $labels.name }} objects.
  - alert: DavitAdmissionSlow
    expr: >-
      histogram_quantile(0.99, sum by (le, webhook)
      (rate(controller_runtime_webhook_latency_seconds_bucket{job="davit-metrics"}[5m]))) > 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The webhook {{ $labels.webhook }} takes over a second.
  - alert: DavitCertificateExpiring
    expr: davit_certificate_expiry_timestamp_seconds - time() < 7 * 24 * 3600
    for: 1h
    labels: {severity: critical}
    annotations:
      summary: Davit's {{ $labels.server }} certificate expires within a week, and has not been replaced.
  - alert: DavitClaimsLost
    expr: davit_gpu_claims{phase="Lost"} > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} GPUClaims have lost their hold and found no other."
  - alert: DavitVMsOnSilentNodes
    expr: davit_vms{phase="Unknown"} > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} VMs are on nodes that are not ready, and will not restart by themselves."
