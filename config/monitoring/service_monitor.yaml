apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: metrics
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: address-controller
  endpoints:
  - port: https
    scheme: https
    # Keeps a tenant's namespace label from being replaced by the pod's.
    honorLabels: true
    authorization:
      credentials:
        name: address-controller-metrics-scraper
        key: token
    tlsConfig:
      # The certificate is self-signed, unless --metrics-cert-path gives one.
      insecureSkipVerify: true
