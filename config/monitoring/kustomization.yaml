# Needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: address-controller-system
namePrefix: address-controller-
labels:
- pairs:
    app.kubernetes.io/name: address-controller
resources:
- scraper.yaml
- service_monitor.yaml
- alerts.yaml
configMapGenerator:
- name: dashboard
  files:
  - address-controller.json=dashboard.json
  options:
    disableNameSuffixHash: true
    labels:
      grafana_dashboard: "1"
