apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: claim-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [local.sdn.cozystack.io]
  resources: [ipaddressclaims]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: claim-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [local.sdn.cozystack.io]
  resources: [ipaddressclaims]
  verbs: [create, update, patch, delete, deletecollection]
---
# For those who look after classes and addresses. Every status stays the controllers'.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: admin
rules:
- apiGroups: [local.sdn.cozystack.io]
  resources: [ipaddressclasses, ipaddresses, ipaddressclaims]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [local.sdn.cozystack.io]
  resources: [policies]
  resourceNames: [claim-fields, reserved-classes]
  verbs: [bypass]
- apiGroups: ["", events.k8s.io]
  resources: [events]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list]
# kubectl ipaddr add and audit look for IPs that Nodes have.
- apiGroups: [""]
  resources: [nodes]
  verbs: [list]
# kubectl ipaddr adopt and migrate annotate Services. migrate also closes a MetalLB pool, once the driver's policy guards it.
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, patch]
- apiGroups: [metallb.io]
  resources: [ipaddresspools]
  verbs: [get, list, patch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicybindings]
  resourceNames: [address-controller-range-pins]
  verbs: [get]
# kubectl ipaddr relink checks that the manager is stopped, and gives auto-claims their owners.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [a4cfeeab.sdn.cozystack.io]
  verbs: [list]
- apiGroups: [""]
  resources: [services/finalizers]
  verbs: [update]
---
# What any driver needs. Its lease and its backend take a role of its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driver
rules:
- apiGroups: [local.sdn.cozystack.io]
  resources: [ipaddressclasses, ipaddressclaims]
  verbs: [get, list, watch]
- apiGroups: [local.sdn.cozystack.io]
  resources: [ipaddresses]
  verbs: [get, list, watch, create, update, patch]
- apiGroups: [local.sdn.cozystack.io]
  resources: [ipaddresses/status, ipaddressclasses/status]
  verbs: [update, patch]
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch, update, patch]
# That namespace's UID tells this cluster's reservations at a provider from another's.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
- apiGroups: ["", events.k8s.io]
  resources: [events]
  verbs: [create, patch]
