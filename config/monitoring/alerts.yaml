apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: alerts
spec:
  groups:
  - name: address-controller
    rules:
    - alert: IPAddressConflict
      expr: max by (class) (address_controller_ipaddresses{phase="Conflict"}) > 0
      for: 2m
      labels:
        severity: critical
      annotations:
        summary: Something else uses an IP of class {{ $labels.class }}.
        runbook: docs/admins/runbook.md#ipaddressconflict
    - alert: IPAddressLost
      expr: max by (class) (address_controller_ipaddresses{phase="Lost"}) > 0
      for: 2m
      labels:
        severity: critical
      annotations:
        summary: The reservation behind an IP of class {{ $labels.class }} is gone.
        runbook: docs/admins/runbook.md#ipaddresslost
    - alert: IPAddressClaimLost
      expr: max by (namespace, class) (address_controller_ipaddressclaims{phase="Lost"}) > 0
      for: 2m
      labels:
        severity: warning
      annotations:
        summary: A claim in namespace {{ $labels.namespace }} was Bound, and lacks an IP.
        runbook: docs/admins/runbook.md#ipaddressclaimlost
    - alert: IPAddressClaimPending
      expr: max by (class) (address_controller_oldest_waiting_claim_age_seconds) > 900
      labels:
        severity: warning
      annotations:
        summary: A claim of class {{ or $labels.class "(none)" }} has waited for over 15 minutes.
        runbook: docs/admins/runbook.md#ipaddressclaimpending
    - alert: IPAddressClassRunningOut
      # This goes by the capacity in a class's status. Without one it counts addresses, and the second test
      # then leaves out a class whose driver makes addresses on demand, and so keeps none free.
      expr: |
        max by (class, family) (address_controller_free_ipaddresses / address_controller_recorded_ipaddresses) < 0.1
        and
        max by (class, family) (max_over_time(address_controller_free_ipaddresses[30d])) > 0
        unless on (class, family) address_controller_class_capacity_ipaddresses
        or
        max by (class, family) (address_controller_class_free_ipaddresses / address_controller_class_capacity_ipaddresses) < 0.1
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: Class {{ $labels.class }} has under 10% of its {{ $labels.family }} addresses free.
        runbook: docs/admins/runbook.md#ipaddressclassrunningout
    - alert: AddressControllerNoLeader
      expr: absent(leader_election_master_status{name="a4cfeeab.sdn.cozystack.io"} == 1)
      for: 5m
      labels:
        severity: critical
      annotations:
        summary: No address controller holds the lease, or none can be scraped.
        runbook: docs/admins/runbook.md#addresscontrollernoleader
    - alert: MetalLBConfigurationStale
      # MetalLB's own metric, so it needs MetalLB's pods to be scraped.
      expr: max by (namespace) (metallb_k8s_client_config_stale_bool) > 0
      for: 2m
      labels:
        severity: critical
      annotations:
        summary: MetalLB cannot read its configuration. A speaker that restarts now announces no IP at all.
        runbook: docs/admins/runbook.md#metallbconfigurationstale
