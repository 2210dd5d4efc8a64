# The identity that Prometheus scrapes with. The Prometheus Operator can be set to deny
# a ServiceMonitor that reads Prometheus' own token file, so this one's token is in a Secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: metrics-scraper
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: metrics-scraper
  annotations:
    kubernetes.io/service-account.name: address-controller-metrics-scraper
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: metrics-scraper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: address-controller-metrics-reader
subjects:
- kind: ServiceAccount
  name: metrics-scraper
