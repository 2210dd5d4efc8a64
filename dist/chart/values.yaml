image:
  repository: address-controller
  # Defaults to the chart's appVersion.
  tag: ""
imagePullSecrets: []

replicas: 2
# Further flags for the manager, such as --workers=32.
extraArgs: []
# docs/performance.md says how to size memory.
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 512Mi
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
# A Secret of the release's namespace with tls.crt and tls.key, for the metrics of both programs.
# Without it each pod signs its own certificate.
metricsCertSecret: ""

crds:
  # Install and upgrade the CRDs. Uninstalling never removes them.
  # If the cluster has them already, see "Where the CRDs exist already" in docs/admins/existing-crds.md.
  enabled: true

policies:
  # Turn the admission policies on.
  enabled: false
  # RBAC subjects that the policies on claims let through, such as a GitOps tool's ServiceAccount.
  exempt: []

rangeDriver:
  # Run the driver for MetalLB, with its admission policies. It shares the image and the scheduling settings above.
  enabled: false
  metallbNamespace: metallb-system
  replicas: 2
  extraArgs: []
  resources:
    requests:
      cpu: 50m
      memory: 64Mi
    limits:
      memory: 512Mi

keepAttached:
  # Keep a Service's IP when an operator or kubectl replace resets its labels and annotations.
  # Needs Kubernetes 1.36, or 1.34 with MutatingAdmissionPolicy turned on.
  enabled: false

monitoring:
  # A ServiceMonitor with an account to scrape as, alerts and a Grafana dashboard. Needs the Prometheus Operator's CRDs.
  enabled: false
  # Labels by which your Prometheus selects them.
  labels: {}
  # The ServiceMonitor's tlsConfig, to verify metricsCertSecret. Without it any certificate is accepted.
  tlsConfig: {}
  # Further RBAC subjects that may scrape, such as a collector that does not use the ServiceMonitor.
  scrapers: []
