# Run by `make test-alerts`, which puts the rules of config/monitoring beside this file.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
- name: a Conflict that lasts fires, and a blip does not
  interval: 1m
  input_series:
  - series: address_controller_ipaddresses{class="public",phase="Conflict",pod="a"}
    values: 1 stale _ _ 1x10
  - series: address_controller_ipaddresses{class="other",phase="Bound",pod="a"}
    values: 5x15
  alert_rule_test:
  - {alertname: IPAddressConflict, eval_time: 3m, exp_alerts: []}
  - {alertname: IPAddressLost, eval_time: 7m, exp_alerts: []}
  - alertname: IPAddressConflict
    eval_time: 7m
    exp_alerts:
    - exp_labels: {class: public, severity: critical}
      exp_annotations:
        summary: Something else uses an IP of class public.
        runbook: docs/admins/runbook.md#ipaddressconflict

- name: a loss goes on firing when the leader changes
  interval: 1m
  input_series:
  - series: address_controller_ipaddresses{class="public",phase="Lost",pod="a"}
    values: 1x4 stale
  - series: address_controller_ipaddresses{class="public",phase="Lost",pod="b"}
    values: _x5 1x5
  - series: address_controller_ipaddressclaims{class="public",namespace="shop",phase="Lost",pod="a"}
    values: 1x10
  - series: address_controller_ipaddressclaims{class="public",namespace="mail",phase="Bound",pod="a"}
    values: 1x10
  alert_rule_test:
  - {alertname: IPAddressLost, eval_time: 1m, exp_alerts: []}
  - alertname: IPAddressLost
    eval_time: 5m
    exp_alerts:
    - exp_labels: {class: public, severity: critical}
      exp_annotations:
        summary: The reservation behind an IP of class public is gone.
        runbook: docs/admins/runbook.md#ipaddresslost
  - alertname: IPAddressClaimLost
    eval_time: 5m
    exp_alerts:
    - exp_labels: {class: public, namespace: shop, severity: warning}
      exp_annotations:
        summary: A claim in namespace shop was Bound, and lacks an IP.
        runbook: docs/admins/runbook.md#ipaddressclaimlost

- name: a claim waits, with a class or without
  interval: 1m
  input_series:
  - series: address_controller_oldest_waiting_claim_age_seconds{class="public"}
    values: 0+60x20
  - series: address_controller_oldest_waiting_claim_age_seconds
    values: 0+60x20
  alert_rule_test:
  - {alertname: IPAddressClaimPending, eval_time: 15m, exp_alerts: []}
  - alertname: IPAddressClaimPending
    eval_time: 16m
    exp_alerts:
    - exp_labels: {class: public, severity: warning}
      exp_annotations:
        summary: A claim of class public has waited for over 15 minutes.
        runbook: docs/admins/runbook.md#ipaddressclaimpending
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: A claim of class (none) has waited for over 15 minutes.
        runbook: docs/admins/runbook.md#ipaddressclaimpending

- name: one family of a hand-made pool runs out, and a class that is filled on demand stays quiet
  interval: 1m
  input_series:
  - series: address_controller_free_ipaddresses{class="public",family="IPv4"}
    values: 50x4 0x30
  - series: address_controller_recorded_ipaddresses{class="public",family="IPv4"}
    values: 100x35
  - series: address_controller_free_ipaddresses{class="public",family="IPv6"}
    values: 10x35
  - series: address_controller_recorded_ipaddresses{class="public",family="IPv6"}
    values: 100x35
  - series: address_controller_free_ipaddresses{class="cloud",family="IPv4"}
    values: 0x35
  - series: address_controller_recorded_ipaddresses{class="cloud",family="IPv4"}
    values: 100x35
  alert_rule_test:
  - {alertname: IPAddressClassRunningOut, eval_time: 15m, exp_alerts: []}
  - alertname: IPAddressClassRunningOut
    eval_time: 25m
    exp_alerts:
    - exp_labels: {class: public, family: IPv4, severity: warning}
      exp_annotations:
        summary: Class public has under 10% of its IPv4 addresses free.
        runbook: docs/admins/runbook.md#ipaddressclassrunningout

- name: a class's reported capacity runs out, and a class with room in them has recycled one address
  interval: 1m
  input_series:
  - series: address_controller_class_capacity_ipaddresses{class="small",family="IPv4"}
    values: 20x30
  - series: address_controller_class_free_ipaddresses{class="small",family="IPv4"}
    values: 1x30
  - series: address_controller_class_capacity_ipaddresses{class="roomy",family="IPv4"}
    values: 254x30
  - series: address_controller_class_free_ipaddresses{class="roomy",family="IPv4"}
    values: 234x30
  - series: address_controller_recorded_ipaddresses{class="roomy",family="IPv4"}
    values: 20x30
  - series: address_controller_free_ipaddresses{class="roomy",family="IPv4"}
    values: 1x30
  alert_rule_test:
  - alertname: IPAddressClassRunningOut
    eval_time: 20m
    exp_alerts:
    - exp_labels: {class: small, family: IPv4, severity: warning}
      exp_annotations:
        summary: Class small has under 10% of its IPv4 addresses free.
        runbook: docs/admins/runbook.md#ipaddressclassrunningout

- name: only a standby is left, beside the leader of something else
  interval: 1m
  input_series:
  - series: leader_election_master_status{name="a4cfeeab.sdn.cozystack.io",pod="a"}
    values: 1x9 stale
  - series: leader_election_master_status{name="a4cfeeab.sdn.cozystack.io",pod="b"}
    values: 0x20
  - series: leader_election_master_status{name="other",pod="c"}
    values: 1x20
  alert_rule_test:
  - {alertname: AddressControllerNoLeader, eval_time: 12m, exp_alerts: []}
  - alertname: AddressControllerNoLeader
    eval_time: 16m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: No address controller holds the lease, or none can be scraped.
        runbook: docs/admins/runbook.md#addresscontrollernoleader

- name: one speaker cannot read MetalLB's configuration for a while
  interval: 1m
  input_series:
  - series: metallb_k8s_client_config_stale_bool{namespace="metallb-system",pod="speaker-a"}
    values: 0x4 1x5 0x10
  - series: metallb_k8s_client_config_stale_bool{namespace="metallb-system",pod="speaker-b"}
    values: 0x20
  alert_rule_test:
  - {alertname: MetalLBConfigurationStale, eval_time: 6m, exp_alerts: []}
  - alertname: MetalLBConfigurationStale
    eval_time: 8m
    exp_alerts:
    - exp_labels: {namespace: metallb-system, severity: critical}
      exp_annotations:
        summary: MetalLB cannot read its configuration. A speaker that restarts now announces no IP at all.
        runbook: docs/admins/runbook.md#metallbconfigurationstale
  - {alertname: MetalLBConfigurationStale, eval_time: 15m, exp_alerts: []}
