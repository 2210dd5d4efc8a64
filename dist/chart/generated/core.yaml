---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-manager
  namespace: address-controller-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-leader-election
  namespace: address-controller-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - a4cfeeab.sdn.cozystack.io
  resources:
  - leases
  verbs:
  - get
  - update
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-admin
rules:
- apiGroups:
  - local.sdn.cozystack.io
  resources:
  - ipaddressclasses
  - ipaddresses
  - ipaddressclaims
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - local.sdn.cozystack.io
  resourceNames:
  - claim-fields
  - reserved-classes
  resources:
  - policies
  verbs:
  - bypass
- apiGroups:
  - ""
  - events.k8s.io
  resources:
  - events
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - metallb.io
  resources:
  - ipaddresspools
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - address-controller-range-pins
  resources:
  - validatingadmissionpolicybindings
  verbs:
  - get
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - a4cfeeab.sdn.cozystack.io
  resources:
  - leases
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - services/finalizers
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: address-controller
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  name: address-controller-claim-editor
rules:
- apiGroups:
  - local.sdn.cozystack.io
  resources:
  - ipaddressclaims
  verbs:
  - create
  - update
  - patch
  - delete
  - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: address-controller
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: address-controller-claim-viewer
rules:
- apiGroups:
  - local.sdn.cozystack.io
  resources:
  - ipaddressclaims
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-driver
rules:
- apiGroups:
  - local.sdn.cozystack.io
  resources:
  - ipaddressclasses
  - ipaddressclaims
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - local.sdn.cozystack.io
  resources:
  - ipaddresses
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
- apiGroups:
  - local.sdn.cozystack.io
  resources:
  - ipaddresses/status
  - ipaddressclasses/status
  verbs:
  - update
  - patch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - list
  - watch
  - update
  - patch
- apiGroups:
  - ""
  resourceNames:
  - kube-system
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-manager
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - services/finalizers
  verbs:
  - update
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - local.sdn.cozystack.io
  resources:
  - ipaddressclaims
  verbs:
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - local.sdn.cozystack.io
  resources:
  - ipaddressclaims/status
  - ipaddresses/status
  verbs:
  - update
- apiGroups:
  - local.sdn.cozystack.io
  resources:
  - ipaddressclasses
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - local.sdn.cozystack.io
  resources:
  - ipaddresses
  verbs:
  - delete
  - get
  - list
  - patch
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-manager-policies
rules:
- apiGroups:
  - local.sdn.cozystack.io
  resourceNames:
  - claim-fields
  - bound-addresses
  resources:
  - policies
  verbs:
  - bypass
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-metrics-auth
rules:
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-metrics-reader
rules:
- nonResourceURLs:
  - /metrics
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-policy-exempt
rules:
- apiGroups:
  - local.sdn.cozystack.io
  resourceNames:
  - claim-fields
  - reserved-classes
  resources:
  - policies
  verbs:
  - bypass
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-leader-election
  namespace: address-controller-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: address-controller-leader-election
subjects:
- kind: ServiceAccount
  name: address-controller-manager
  namespace: address-controller-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: address-controller-manager
subjects:
- kind: ServiceAccount
  name: address-controller-manager
  namespace: address-controller-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-manager-policies
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: address-controller-manager-policies
subjects:
- kind: ServiceAccount
  name: address-controller-manager
  namespace: address-controller-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-metrics-auth
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: address-controller-metrics-auth
subjects:
- kind: ServiceAccount
  name: address-controller-manager
  namespace: address-controller-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-metrics
  namespace: address-controller-system
spec:
  ports:
  - name: https
    port: 8443
    targetPort: metrics
  selector:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: address-controller
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/name: address-controller
  name: address-controller-manager
  namespace: address-controller-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: manager
      app.kubernetes.io/name: address-controller
  unhealthyPodEvictionPolicy: AlwaysAllow
