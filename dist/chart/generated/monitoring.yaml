apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-metrics-scraper
  namespace: address-controller-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-metrics-scraper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: address-controller-metrics-reader
subjects:
- kind: ServiceAccount
  name: address-controller-metrics-scraper
  namespace: address-controller-system
---
apiVersion: v1
data:
  address-controller.json: |
    {
      "uid": "address-controller",
      "title": "IP addresses",
      "tags": [
        "address-controller"
      ],
      "schemaVersion": 39,
      "refresh": "1m",
      "time": {
        "from": "now-24h",
        "to": "now"
      },
      "templating": {
        "list": [
          {
            "name": "datasource",
            "label": "Data source",
            "type": "datasource",
            "query": "prometheus"
          }
        ]
      },
      "panels": [
        {
          "id": 1,
          "title": "Leaders",
          "description": "Should be exactly 1.",
          "type": "stat",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 0,
            "w": 6,
            "h": 4
          },
          "fieldConfig": {
            "defaults": {
              "unit": "short",
              "color": {
                "mode": "fixed",
                "fixedColor": "text"
              }
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum(leader_election_master_status{name=\"a4cfeeab.sdn.cozystack.io\"})",
              "legendFormat": "",
              "instant": true
            }
          ]
        },
        {
          "id": 2,
          "title": "Addresses in Conflict or Lost",
          "description": "Set by drivers.",
          "type": "stat",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 6,
            "y": 0,
            "w": 6,
            "h": 4
          },
          "fieldConfig": {
            "defaults": {
              "unit": "short",
              "color": {
                "mode": "fixed",
                "fixedColor": "text"
              }
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum(address_controller_ipaddresses{phase=~\"Conflict|Lost\"}) or vector(0)",
              "legendFormat": "",
              "instant": true
            }
          ]
        },
        {
          "id": 3,
          "title": "Claims waiting",
          "description": "Pending or Lost.",
          "type": "stat",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 12,
            "y": 0,
            "w": 6,
            "h": 4
          },
          "fieldConfig": {
            "defaults": {
              "unit": "short",
              "color": {
                "mode": "fixed",
                "fixedColor": "text"
              }
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum(address_controller_ipaddressclaims{phase=~\"Pending|Lost\"}) or vector(0)",
              "legendFormat": "",
              "instant": true
            }
          ]
        },
        {
          "id": 4,
          "title": "Oldest Pending claim",
          "description": "",
          "type": "stat",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 18,
            "y": 0,
            "w": 6,
            "h": 4
          },
          "fieldConfig": {
            "defaults": {
              "unit": "s",
              "color": {
                "mode": "fixed",
                "fixedColor": "text"
              }
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "max(address_controller_oldest_waiting_claim_age_seconds) or vector(0)",
              "legendFormat": "",
              "instant": true
            }
          ]
        },
        {
          "id": 5,
          "title": "Free addresses",
          "description": "A class whose driver makes addresses on demand has none.",
          "type": "timeseries",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 4,
            "w": 12,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "short"
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (class, family) (address_controller_free_ipaddresses)",
              "legendFormat": "{{class}} {{family}}"
            },
            {
              "refId": "B",
              "expr": "sum by (class, family) (range_driver_free_ipaddresses < 1e6)",
              "legendFormat": "{{class}} {{family}}, left in its ranges"
            }
          ]
        },
        {
          "id": 6,
          "title": "Addresses by phase",
          "description": "",
          "type": "timeseries",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 12,
            "y": 4,
            "w": 12,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "short"
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (class, phase) (address_controller_ipaddresses)",
              "legendFormat": "{{class}} {{phase}}"
            }
          ]
        },
        {
          "id": 7,
          "title": "Held, by namespace",
          "description": "The 20 largest holders. Released addresses count.",
          "type": "timeseries",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 12,
            "w": 12,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "short"
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "topk(20, sum by (namespace, class) (address_controller_held_ipaddresses))",
              "legendFormat": "{{namespace}} {{class}}"
            }
          ]
        },
        {
          "id": 8,
          "title": "Time to bind",
          "description": "From a claim's creation until it is Bound.",
          "type": "timeseries",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 12,
            "y": 12,
            "w": 12,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "s"
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "histogram_quantile(0.5, sum by (le, class) (rate(address_controller_bind_duration_seconds_bucket[10m])))",
              "legendFormat": "{{class}} p50"
            },
            {
              "refId": "B",
              "expr": "histogram_quantile(0.99, sum by (le, class) (rate(address_controller_bind_duration_seconds_bucket[10m])))",
              "legendFormat": "{{class}} p99"
            }
          ]
        },
        {
          "id": 9,
          "title": "Reclaims an hour",
          "description": "The safety net should be rare.",
          "type": "timeseries",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 20,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "short"
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (cause, outcome) (increase(address_controller_reclaims_total[1h]))",
              "legendFormat": "{{cause}} {{outcome}}"
            }
          ]
        },
        {
          "id": 10,
          "title": "Rejected addresses",
          "description": "These stay Pending until an admin acts.",
          "type": "timeseries",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 8,
            "y": 20,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "short"
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (class, reason) (address_controller_rejected_ipaddresses)",
              "legendFormat": "{{class}} {{reason}}"
            }
          ]
        },
        {
          "id": 11,
          "title": "Failed passes a second",
          "description": "",
          "type": "timeseries",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 16,
            "y": 20,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "short"
            },
            "overrides": []
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (controller) (rate(controller_runtime_reconcile_errors_total{controller=~\"ipaddress|ipaddressclaim|ipaddressclass\"}[10m]))",
              "legendFormat": "{{controller}}"
            }
          ]
        }
      ]
    }
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/name: address-controller
    grafana_dashboard: "1"
  name: address-controller-dashboard
  namespace: address-controller-system
---
apiVersion: v1
kind: Secret
metadata:
  annotations:
    kubernetes.io/service-account.name: address-controller-metrics-scraper
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-metrics-scraper
  namespace: address-controller-system
type: kubernetes.io/service-account-token
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-alerts
  namespace: address-controller-system
spec:
  groups:
  - name: address-controller
    rules:
    - alert: IPAddressConflict
      annotations:
        runbook: docs/admins/runbook.md#ipaddressconflict
        summary: Something else uses an IP of class {{ $labels.class }}.
      expr: max by (class) (address_controller_ipaddresses{phase="Conflict"}) > 0
      for: 2m
      labels:
        severity: critical
    - alert: IPAddressLost
      annotations:
        runbook: docs/admins/runbook.md#ipaddresslost
        summary: The reservation behind an IP of class {{ $labels.class }} is gone.
      expr: max by (class) (address_controller_ipaddresses{phase="Lost"}) > 0
      for: 2m
      labels:
        severity: critical
    - alert: IPAddressClaimLost
      annotations:
        runbook: docs/admins/runbook.md#ipaddressclaimlost
        summary: A claim in namespace {{ $labels.namespace }} was Bound, and lacks
          an IP.
      expr: max by (namespace, class) (address_controller_ipaddressclaims{phase="Lost"})
        > 0
      for: 2m
      labels:
        severity: warning
    - alert: IPAddressClaimPending
      annotations:
        runbook: docs/admins/runbook.md#ipaddressclaimpending
        summary: A claim of class {{ or $labels.class "(none)" }} has waited for over
          15 minutes.
      expr: max by (class) (address_controller_oldest_waiting_claim_age_seconds) >
        900
      labels:
        severity: warning
    - alert: IPAddressClassRunningOut
      annotations:
        runbook: docs/admins/runbook.md#ipaddressclassrunningout
        summary: Class {{ $labels.class }} has under 10% of its {{ $labels.family
          }} addresses free.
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
    - alert: AddressControllerNoLeader
      annotations:
        runbook: docs/admins/runbook.md#addresscontrollernoleader
        summary: No address controller holds the lease, or none can be scraped.
      expr: absent(leader_election_master_status{name="a4cfeeab.sdn.cozystack.io"}
        == 1)
      for: 5m
      labels:
        severity: critical
    - alert: MetalLBConfigurationStale
      annotations:
        runbook: docs/admins/runbook.md#metallbconfigurationstale
        summary: MetalLB cannot read its configuration. A speaker that restarts now
          announces no IP at all.
      expr: max by (namespace) (metallb_k8s_client_config_stale_bool) > 0
      for: 2m
      labels:
        severity: critical
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-metrics
  namespace: address-controller-system
spec:
  endpoints:
  - authorization:
      credentials:
        key: token
        name: address-controller-metrics-scraper
    honorLabels: true
    port: https
    scheme: https
    tlsConfig:
      insecureSkipVerify: true
  selector:
    matchLabels:
      app.kubernetes.io/name: address-controller
