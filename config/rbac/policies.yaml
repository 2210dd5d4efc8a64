# The admission policies ask RBAC whom to let through. There is no such resource
# as policies: it only gives the right a name.
#
# Bind this to admins and GitOps tools, with a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: policy-exempt
rules:
- apiGroups: [local.sdn.cozystack.io]
  resources: [policies]
  resourceNames: [claim-fields, reserved-classes]
  verbs: [bypass]
---
# Not reserved-classes, which holds for auto-claims too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager-policies
rules:
- apiGroups: [local.sdn.cozystack.io]
  resources: [policies]
  resourceNames: [claim-fields, bound-addresses]
  verbs: [bypass]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: manager-policies
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: manager-policies
subjects:
- kind: ServiceAccount
  name: manager
  namespace: system
