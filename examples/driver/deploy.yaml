# What the driver needs to run in a cluster. Put in your own image and the URL of your provider.
apiVersion: v1
kind: Namespace
metadata:
  name: cloud-driver
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cloud-driver
  namespace: cloud-driver
---
# The core ships this ClusterRole. It has what the library needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cloud-driver
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: address-controller-driver}
subjects:
- {kind: ServiceAccount, name: cloud-driver, namespace: cloud-driver}
---
# What this driver's own code needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cloud-driver-backend
rules:
- apiGroups: [""]
  resources: [services/status]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cloud-driver-backend
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cloud-driver-backend}
subjects:
- {kind: ServiceAccount, name: cloud-driver, namespace: cloud-driver}
---
# For --leader-elect.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: leader-election
  namespace: cloud-driver
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: leader-election
  namespace: cloud-driver
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leader-election}
subjects:
- {kind: ServiceAccount, name: cloud-driver, namespace: cloud-driver}
---
# For metrics, which only clients that the cluster authorizes may read.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cloud-driver-metrics
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects:
- {kind: ServiceAccount, name: cloud-driver, namespace: cloud-driver}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cloud-driver
  namespace: cloud-driver
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: cloud-driver}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cloud-driver}
    spec:
      serviceAccountName: cloud-driver
      containers:
      - name: driver
        image: cloud-driver
        command: [/driver]
        args:
        - --leader-elect
        - --metrics-bind-address=:8443
        - --cloud-url=https://cloud.example.com
        readinessProbe:
          httpGet: {path: /readyz, port: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: 8081}
