apiVersion: v1
kind: ServiceAccount
metadata:
  name: address-controller-range-driver
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: address-controller-range-driver
rules:
- apiGroups: [local.sdn.cozystack.io]
  resources: [ipaddressclasses, ipaddressclaims]
  verbs: [get, list, watch]
- apiGroups: [local.sdn.cozystack.io]
  resources: [ipaddresses]
  verbs: [get, list, watch, create, patch]
- apiGroups: [local.sdn.cozystack.io]
  resources: [ipaddresses/status, ipaddressclasses/status]
  verbs: [patch]
- apiGroups: [local.sdn.cozystack.io]
  resources: [policies]
  resourceNames: [range-services]
  verbs: [bypass]
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch, patch]
# MetalLB does not give a PreferDualStack Service a pinned IP of one family, but keeps one that is in its status.
- apiGroups: [""]
  resources: [services/status]
  verbs: [patch]
# No Node's address is handed out.
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
# The policy reads the classes' IPs from annotations on its binding.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicybindings]
  resourceNames: [address-controller-range-pins]
  verbs: [get, list, watch, patch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
# Not a Role, as MetalLB's namespace need not exist. MetalLB reads these in no other.
- apiGroups: [metallb.io]
  resources: [ipaddresspools, l2advertisements, bgpadvertisements]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [metallb.io]
  resources: [bfdprofiles]
  verbs: [list]
# For the metrics endpoint.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: address-controller-range-driver
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: address-controller-range-driver
subjects:
- kind: ServiceAccount
  name: address-controller-range-driver
  namespace: address-controller-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: address-controller-range-driver
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [range.drivers.local.sdn.cozystack.io]
  verbs: [get, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: address-controller-range-driver
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: address-controller-range-driver
subjects:
- kind: ServiceAccount
  name: address-controller-range-driver
  namespace: address-controller-system
